# schedweb on PostgreSQL and Redis. It needs two secrets in .env: see docs/deployment.md.
name: schedweb

x-schedweb: &schedweb
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env # any other setting
      required: false
  environment:
    DATABASE_URL: postgres://schedweb@postgres:5432/schedweb
    # Apart from the URL, so that a password needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a random one in .env}
    REDIS_URL: redis://redis:6379/0
    SCHEDWEB_SECRET_KEY: ${SCHEDWEB_SECRET_KEY:?put 50 or more random characters in .env}
  volumes:
    - home:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *schedweb
    command: [schedweb, serve, --bind, "0.0.0.0:8000"]
    ports:
      - ${PUBLISH_ON:-127.0.0.1:8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/healthz")
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *schedweb
    command: [schedweb, worker]
    healthcheck:
      test: [CMD, schedweb, ready]
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: schedweb
      POSTGRES_DB: schedweb
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image first runs a server for its own set-up on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, schedweb]
      interval: 5s
      timeout: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # The database is the queue, so Redis has nothing to keep.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    tmpfs: [/data]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s
      timeout: 5s

volumes:
  home:
  postgres:
