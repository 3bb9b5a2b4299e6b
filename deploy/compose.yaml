# A whole cluster on one machine. docs/deploy.md says how to start it.
name: pixsieve

x-pixsieve: &pixsieve
  image: pixsieve
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["cache:/var/cache/pixsieve"]
  restart: unless-stopped
  # Any other setting, and the AWS_* variables, go into this file.
  env_file: [{path: .env, required: false}]
  environment:
    PIXSIEVE_DATABASE_URL: postgresql://pixsieve:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres:5432/pixsieve
    PIXSIEVE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-health: &health
  test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9100/health', timeout=4)"]
  interval: 15s
  timeout: 5s
  start_period: 60s

services:
  postgres:
    image: postgres:15
    command:
      - postgres
      - -cshared_buffers=1GB
      - -cmax_wal_size=8GB
      - -cmax_connections=200
      - -crandom_page_cost=1.1
      - -cautovacuum_vacuum_scale_factor=0.02
    environment:
      POSTGRES_USER: pixsieve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["store:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pixsieve]
      interval: 5s
      retries: 20

  # It holds nothing worth saving.
  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in deploy/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *pixsieve
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  scheduler:
    <<: *pixsieve
    command: [scheduler, --listen, "0.0.0.0:9100"]
    healthcheck: *health

  worker:
    <<: *pixsieve
    command: [worker, --concurrency, "${WORKER_PROCESSES:-1}", --listen, "0.0.0.0:9100"]
    cpus: ${WORKER_PROCESSES:-1}
    stop_grace_period: 30s
    shm_size: 512mb
    # Docker's seccomp profile keeps Chromium's sandbox from starting, and the worker then has no browser.
    # Uncomment this line, or name a profile that allows clone, unshare, setns and chroot: docs/browser.md.
    # security_opt: ["no-new-privileges:true", "seccomp=unconfined"]
    healthcheck: *health

  serve:
    <<: *pixsieve
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health', timeout=4)"]

volumes:
  store:
  cache:
