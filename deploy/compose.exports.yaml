# The scheduler keeps a list file current in a folder of the host, which the container's user must own:
#   docker compose -f compose.yaml -f compose.exports.yaml up -d
# A container cannot reload the host's filter. Let a systemd path unit do that, or have the filter poll a feed.
services:
  scheduler:
    environment:
      PIXSIEVE_EXPORTS: '[{"format": "${EXPORT_FORMAT:-rpz}", "path": "/lists/pixsieve.${EXPORT_FORMAT:-rpz}"}]'
    volumes:
      - {type: bind, source: "${EXPORT_FOLDER:-/var/lib/pixsieve-lists}", target: /lists}
