# The cloud on one server. `make up` generates ./installation and starts this: see docs/deployment.md.
# Only HTTPS and MQTT over TLS are published. Postgres and Redis have no network, only a socket each.
name: rotorwatch

x-every-container: &every-container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}

x-confined: &confined
  <<: *every-container
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  stop_grace_period: 20s

x-postgres-socket: &postgres-socket postgres-socket:/run/postgresql
x-redis-socket: &redis-socket redis-socket:/run/redis

x-cloud: &cloud
  <<: *confined
  image: rotorwatch-cloud
  pull_policy: never
  env_file: [installation/cloud.env, installation/settings.env]
  volumes: [*postgres-socket, *redis-socket]
  depends_on:
    setup: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  setup: # migrates the database, and adds the first admin
    <<: *cloud
    build: {context: ., dockerfile: deploy/Dockerfile, target: cloud}
    command: [admin, first-admin, /etc/rotorwatch/password]
    volumes: [*postgres-socket, *redis-socket, "./installation/admin:/etc/rotorwatch:ro,z"]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  ingest:
    <<: *cloud
    command: [serve, ingest]
    environment:
      ROTORWATCH_BROKER_URL: mqtts://broker:8884
      ROTORWATCH_BROKER_CA_FILE: /etc/rotorwatch/ca.pem
      ROTORWATCH_BROKER_CERT_FILE: /etc/rotorwatch/cert.pem
      ROTORWATCH_BROKER_KEY_FILE: /etc/rotorwatch/key.pem
    volumes: [*postgres-socket, *redis-socket, "./installation/ingest:/etc/rotorwatch:ro,z"]

  detection: {<<: *cloud, command: [serve, detection]}
  diagnosis: {<<: *cloud, command: [serve, diagnosis]}
  health: {<<: *cloud, command: [serve, health]}
  alerts: {<<: *cloud, command: [serve, alerts]}
  notifications: {<<: *cloud, command: [serve, notifications], stop_grace_period: 70s}

  api:
    <<: *cloud
    command: [serve, api]
    environment:
      ROTORWATCH_TLS_CERT_FILE: /etc/rotorwatch/cert.pem
      ROTORWATCH_TLS_KEY_FILE: /etc/rotorwatch/key.pem
    volumes: [*postgres-socket, *redis-socket, "./installation/https:/etc/rotorwatch:ro,z"]
    ports: ["${PUBLISHED_HTTPS_PORT:-443}:8000"]

  broker:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    entrypoint: [sh, /etc/mosquitto/run.sh]
    volumes: ["./deploy/broker:/etc/mosquitto:ro,z", "./installation/broker:/etc/rotorwatch:ro,z"]
    ports: ["${PUBLISHED_BROKER_PORT:-8883}:8883"]
    healthcheck: {test: [CMD, pidof, mosquitto], interval: 10s}
    ulimits: {nofile: 65536}

  postgres:
    <<: *every-container
    image: postgres:17
    command: [postgres, -c, listen_addresses=, -c, shared_buffers=512MB, -c, max_connections=200]
    environment:
      POSTGRES_USER: rotorwatch
      POSTGRES_PASSWORD_FILE: /etc/rotorwatch/password
      POSTGRES_INITDB_ARGS: --auth=scram-sha-256 --data-checksums
    network_mode: none
    shm_size: 256m
    stop_grace_period: 60s
    volumes:
      - postgres-data:/var/lib/postgresql/data
      - *postgres-socket
      - ./installation/postgres:/etc/rotorwatch:ro,z
    healthcheck:
      # On its first start the image runs a passing server, under a shell as process 1.
      test: [CMD-SHELL, "grep -qx postgres /proc/1/comm && pg_isready --quiet --username rotorwatch"]
      interval: 5s
      start_period: 120s

  redis:
    <<: *confined
    image: redis:7-alpine
    user: redis
    command: [redis-server, /etc/rotorwatch/redis.conf, --port, "0", --save, "",
              --unixsocket, /data/redis.sock, --unixsocketperm, "777"]
    network_mode: none
    volumes: ["redis-socket:/data", "./installation/redis:/etc/rotorwatch:ro,z"]
    healthcheck: {test: [CMD, test, -S, /data/redis.sock], interval: 10s}

  plant: # `make up SIMULATED=1`
    <<: *confined
    profiles: [simulated]
    image: rotorwatch-edge
    pull_policy: never
    build: {context: ., dockerfile: deploy/Dockerfile, target: edge}
    volumes: ["plant-data:/var/lib/rotorwatch", "./installation/simulated:/etc/rotorwatch:ro,z"]

volumes:
  postgres-data:
  postgres-socket:
  redis-socket:
  plant-data:
