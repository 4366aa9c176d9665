# The whole system on one machine: docker compose up -d. See docs/operations.md.

x-image: &image
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-logging: &logging
  driver: local

x-settings: &settings
  TAXOSTREAM_BUS: kafka://kafka:19092
  TAXOSTREAM_REGISTRY: redis://redis:6379/0
  TAXOSTREAM_METRICS_HOST: 0.0.0.0

x-service: &service
  <<: *image
  environment: *settings
  volumes: ["home:/var/lib/taxostream"]
  depends_on:
    init: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:9471/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 3m # the first start compiles kernels
  restart: unless-stopped
  logging: *logging

services:
  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_LISTENERS: SERVICES://:19092,HOST://:9092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: SERVICES://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SERVICES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A `feedback` that a producer made by accident would expire its labels.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "4"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 2m
    stop_grace_period: 1m
    restart: unless-stopped
    logging: *logging

  redis:
    image: redis:8.10.2-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      timeout: 5s
      start_period: 1m
    restart: unless-stopped
    logging: *logging

  # Makes a random password once: the console's token, and that of Grafana's `admin`.
  password:
    <<: *image
    command:
      - sh
      - -c
      - >-
        test -s /var/lib/password/admin ||
        python -c 'import secrets; print(secrets.token_hex(24))' > /var/lib/password/admin
    volumes: ["password:/var/lib/password"]

  # Seeds with the sample, unless `feedback` holds anything. It also compiles for the services.
  init:
    <<: *image
    command:
      - sh
      - -c
      - >-
        taxostream tail feedback --from-start --count 1 --timeout 0 2>/dev/null | grep -q . ||
        python -m taxostream_services.sample | taxostream init -
    environment: *settings
    volumes: ["home:/var/lib/taxostream"]
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}

  classifier:
    <<: *service
    command: [taxostream, run, classifier, --metrics-port, "9471"]

  monitor:
    <<: *service
    command: [taxostream, run, monitor, --metrics-port, "9471"]

  adjuster:
    <<: *service
    command: [taxostream, run, adjuster, --metrics-port, "9471"]

  console:
    <<: *service
    command:
      - sh
      - -c
      - >-
        TAXOSTREAM_CONSOLE_TOKEN=$$(cat /var/lib/password/admin)
        exec taxostream run console --console-host 0.0.0.0 --console-port 8470 --metrics-port 9471
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["home:/var/lib/taxostream", "password:/var/lib/password:ro"]
    depends_on:
      init: {condition: service_completed_successfully}
      password: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v3.13.1
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      timeout: 5s
      start_period: 1m
    restart: unless-stopped
    logging: *logging

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /var/lib/password/admin
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - password:/var/lib/password:ro
      - grafana:/var/lib/grafana
    depends_on:
      password: {condition: service_completed_successfully}
      prometheus: {condition: service_started}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      timeout: 5s
      start_period: 1m
    restart: unless-stopped
    logging: *logging

  # For backup and restore: docker compose run --rm -T tar ...
  tar:
    build: {context: ., dockerfile: deploy/Dockerfile}
    profiles: [backup]
    user: root # to keep each server's files under its own user
    network_mode: none
    entrypoint: [tar, --numeric-owner, -C, /volumes]
    volumes: ["kafka:/volumes/kafka", "redis:/volumes/redis", "home:/volumes/home"]
    logging: {driver: none} # its output is the archive

volumes:
  kafka:
  redis:
  home:
  password:
  prometheus:
  grafana:
