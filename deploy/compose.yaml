# Proctor on one host. docs/deploy.md says how to write the .env file that this needs.

x-hardened: &hardened
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [database]

x-service: &service
  <<: *hardened
  image: ${PROCTOR_IMAGE:-proctor}
  environment:
    DATABASE_URL: postgres://proctor_service@database/proctor
    PGPASSWORD: ${PROCTOR_SERVICE_PASSWORD:?set it in .env}
  depends_on:
    # Named here too so that it stops last, after the final verdicts and checkpoint are written.
    database: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}
  restart: unless-stopped
  # Running trials get 20 s to finish.
  stop_grace_period: 40s

services:
  database:
    image: ${PROCTOR_DATABASE_IMAGE:-proctor-database}
    build:
      context: ../sandbox-images/postgres
    # The image takes its superuser's password from a file, as the text of an SQL string.
    entrypoint: [sh, -c, 'printenv PASSWORD | sed "s/''/''''/g" >/password && exec sh /start.sh']
    environment:
      PASSWORD: ${PROCTOR_SUPERUSER_PASSWORD:?set it in .env}
    volumes: ["database:/data"]
    networks: [database]
    security_opt: ["no-new-privileges:true"]
    shm_size: 1gb
    healthcheck:
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=proctor]
      interval: 2s
      # Recovery after a crash can take minutes.
      start_period: 10m
    restart: unless-stopped
    stop_grace_period: 1m

  roles:
    <<: *hardened
    image: ${PROCTOR_DATABASE_IMAGE:-proctor-database}
    user: nobody
    entrypoint: [psql, --quiet, --file=/roles.sql, "postgres://proctor@database/proctor"]
    environment:
      PGPASSWORD: ${PROCTOR_SUPERUSER_PASSWORD:?set it in .env}
      PROCTOR_OWNER_PASSWORD: ${PROCTOR_OWNER_PASSWORD:?set it in .env}
      PROCTOR_SERVICE_PASSWORD: ${PROCTOR_SERVICE_PASSWORD:?set it in .env}
    volumes: ["./roles.sql:/roles.sql:ro"]
    depends_on:
      database: {condition: service_healthy}

  migrate:
    <<: *hardened
    image: ${PROCTOR_IMAGE:-proctor}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [migrate, --grant, proctor_service]
    environment:
      DATABASE_URL: postgres://proctor_owner@database/proctor
      PGPASSWORD: ${PROCTOR_OWNER_PASSWORD:?set it in .env}
    depends_on:
      roles: {condition: service_completed_successfully}

  # All that an agent can reach. It holds the tokens and the signing key, and has no engine.
  api:
    <<: *service
    command: [serve, --no-worker]
    volumes: ["data:/var/lib/proctor"]
    networks: [agents, database]
    ports: ["127.0.0.1:${PROCTOR_PORT:-7780}:7780"]

  # It holds the engine, and listens on nothing.
  worker:
    <<: *service
    command: [worker]
    volumes: ["${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"]
    group_add: ["${DOCKER_GID:?set it in .env, to the number of the group that owns the Docker socket}"]

networks:
  agents: {}
  database: {internal: true}

volumes:
  data: {}
  database: {}
