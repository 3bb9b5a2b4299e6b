# From the repository's root: docker build -f deploy/Dockerfile -t pixsieve .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY classifiers classifiers
COPY pixsieve pixsieve
COPY reports reports
COPY scheduler scheduler
COPY store store
COPY worker worker
RUN python -m venv /opt/pixsieve && /opt/pixsieve/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim-bookworm
# The browser, for sites that scripts build. Its sandbox needs user namespaces: see docs/browser.md.
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/pixsieve /opt/pixsieve
RUN useradd --uid 10001 --user-group --create-home pixsieve \
    && install -d -o pixsieve -g pixsieve /var/cache/pixsieve
ENV PATH=/opt/pixsieve/bin:$PATH
ENV PIXSIEVE_CACHE_DIR=/var/cache/pixsieve
USER 10001:10001
WORKDIR /home/pixsieve
ENTRYPOINT ["pixsieve"]
