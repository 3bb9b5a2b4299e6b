# Adds a watched log to compose.yaml. docs/deploy.md says how to use it.
services:
  scheduler:
    environment:
      PIXSIEVE_WATCH: /logs/${LOG_NAME:?set it in deploy/.env}
    # The whole folder: a file that is mounted alone stays the old one after a rotation.
    volumes: ["${LOG_FOLDER:?set it in deploy/.env}:/logs:ro"]
    group_add: ["${LOG_GROUP_ID:?set it in deploy/.env}"]
