# PostgreSQL, the service on 127.0.0.1:8080 and a separate MCP gateway on 127.0.0.1:8081.
# It needs BuildKit and Compose v2.
#
#   docker compose up -d
#   docker compose exec service /folderd token create --user admin --admin
name: folderd

x-folderd: &folderd
  image: folderd # built once, by "service"
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s # calls in flight get 30 s

x-database: &database
  FOLDERD_DATABASE: postgres://folderd@postgres:5432/folderd?sslmode=disable
  PGPASSWORD: ${POSTGRES_PASSWORD:-folderd}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: folderd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-folderd}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the temporary server of the first start answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, folderd]
      interval: 2s
      retries: 30

  service:
    <<: *folderd
    build: .
    command: [serve]
    restart: unless-stopped
    environment:
      <<: *database
      FOLDERD_PUBLIC_URL: http://127.0.0.1:8080 # for the links to proposals that the gateway gives
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres: {condition: service_healthy}

  # Makes the gateway's token, unless the volume holds one that still works.
  delegate:
    <<: *folderd
    command: [token, create, --user, gateway, --delegate, --all-tenants, --output, /data/gateway.token]
    environment: *database
    volumes:
      - delegate:/data
    healthcheck: {disable: true}
    depends_on:
      service: {condition: service_healthy}

  gateway:
    <<: *folderd
    command: [gateway]
    restart: unless-stopped
    environment:
      FOLDERD_URL: http://service:8080
      FOLDERD_TOKEN_FILE: /data/gateway.token
    volumes:
      - delegate:/data:ro
    ports:
      - 127.0.0.1:8081:8080
    depends_on:
      service: {condition: service_healthy}
      delegate: {condition: service_completed_successfully}

volumes:
  postgres:
  delegate:
