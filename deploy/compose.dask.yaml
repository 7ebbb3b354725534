# Adds a Dask scheduler and workers to compose.yaml. They share a private network with the server and PostgreSQL,
# and publish no port: whoever reaches one can run code there.
x-dask: &dask
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  entrypoint: [dask]
  networks: [shards]
  healthcheck:
    disable: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  scheduler:
    <<: *dask
    command: [scheduler, --no-dashboard]

  worker:
    <<: *dask
    # Dask can't spill a shard to disk, so its own memory limit would only restart the worker.
    command: [worker, "tcp://scheduler:8786", --no-dashboard, --nthreads, "1", --memory-limit, "0"]
    environment:
      PGSLUICE_DATABASE_URL: postgresql://pgsluice@postgres/pgsluice
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    deploy:
      replicas: ${WORKERS:-4}

  server:
    environment:
      PGSLUICE_DASK: tcp://scheduler:8786
    networks: [default, shards]

  postgres:
    networks: [default, shards]

networks:
  shards:
    internal: true
