import React, { useEffect, useState } from "react";

export default function Album({ url }) {
  const [photos, setPhotos] = useState([]);
  useEffect(() => void fetch(url).then((reply) => reply.json()).then(setPhotos), [url]);
  return photos.map((photo) => <img key={photo} src={photo} loading="lazy" />);
}
