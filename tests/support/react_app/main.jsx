// A gallery as a Vite template would have it: React, a router on the history API, and a route in a chunk of its own.
import React, { Suspense, lazy, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import "./style.css";

const Album = lazy(() => import("./Album.jsx"));

function Albums({ api, go }) {
  const [albums, setAlbums] = useState([]);
  useEffect(() => void fetch(`${api}/albums`).then((reply) => reply.json()).then(setAlbums), []);
  return albums.map((name) => (
    <a key={name} href={`/album/${name}`} onClick={go}>
      Album {name}
    </a>
  ));
}

function App({ api, gated }) {
  const [path, setPath] = useState(location.pathname);
  const [entered, setEntered] = useState(!gated || localStorage.entered);
  const go = (event) => {
    event.preventDefault();
    history.pushState(null, "", event.currentTarget.href);
    setPath(location.pathname);
  };
  if (!entered) {
    return (
      <div className="gate">
        <a href="http://elsewhere.test/">I am under 18</a>
        <button onClick={() => setEntered((localStorage.entered = "yes"))}>I am 18 or older</button>
      </div>
    );
  }
  return <Suspense>{path === "/" ? <Albums api={api} go={go} /> : <Album url={api + path} />}</Suspense>;
}

const root = document.getElementById("root");
createRoot(root).render(<App {...root.dataset} />);
