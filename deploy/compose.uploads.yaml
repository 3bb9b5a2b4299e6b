# Shows a folder of this machine to the scheduler and the workers, so that it can be watched: docs/hosting.md.
x-uploads: &uploads
  environment:
    PIXSIEVE_SHARED_PATHS: "true"
  volumes: ["${UPLOADS:?set it in deploy/.env}:${UPLOADS:?set it in deploy/.env}:ro"]

services:
  scheduler: *uploads
  worker: *uploads
