# The rides, from Kafka into a Hudi table on MinIO that Trino finds through a Hive metastore.
# For trying things out: the passwords are public, and `down` discards all data.
#
#   docker compose -f resources/compose.yaml up --build --detach
#   docker compose -f resources/compose.yaml exec trino trino --execute 'select * from hudi.default.rides'
name: hudi-connect

services:
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [ CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list ]
      interval: 10s
      timeout: 20s
      retries: 30

  # Creates the topic, sends the five rides, and ends.
  rides:
    image: apache/kafka:4.1.1
    depends_on:
      kafka: { condition: service_healthy }
    volumes:
      - ./rides.jsonl:/rides.jsonl:ro
    entrypoint: [ sh, -ec ]
    command:
      - |
        /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic rides --partitions 3
        grep . /rides.jsonl | /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:9092 --topic rides

  # MinIO has withdrawn its images from Docker Hub. This is conda-forge's build, which the tests run too.
  minio:
    build:
      dockerfile_inline: |
        FROM condaforge/miniforge3:24.9.2-0
        RUN conda create --yes --prefix /opt/minio minio-server=2025.01.20.14.49.07
    # A folder that is there at the start becomes a bucket.
    command: [ sh, -ec, "mkdir -p /data/lake; exec /opt/minio/bin/minio server /data" ]
    environment:
      MINIO_ROOT_USER: rides
      MINIO_ROOT_PASSWORD: rides-secret
    healthcheck:
      test: [ CMD, bash, -c, "</dev/tcp/127.0.0.1/9000" ]
      interval: 5s
      retries: 30

  metastore:
    image: apache/hive:4.0.1
    depends_on:
      minio: { condition: service_healthy }
    environment:
      SERVICE_NAME: metastore
      # It opens the location of each table that it registers, so it needs Hadoop's S3 client.
      HADOOP_CLASSPATH: /opt/hadoop/share/hadoop/tools/lib/hadoop-aws-3.3.6.jar:/opt/hadoop/share/hadoop/tools/lib/aws-java-sdk-bundle-1.12.367.jar
    configs:
      - { source: core-site, target: /opt/hadoop/etc/hadoop/core-site.xml }
    healthcheck:
      test: [ CMD, bash, -c, "</dev/tcp/127.0.0.1/9083" ]
      interval: 5s
      retries: 60

  hudi-connect:
    build: ..
    depends_on:
      rides: { condition: service_completed_successfully }
      metastore: { condition: service_healthy }
    command: [ run, /etc/pipeline.yaml ]
    environment:
      KAFKA_BROKER: kafka:9092
      S3_ENDPOINT: http://minio:9000
      METASTORE_URI: thrift://metastore:9083
      AWS_ACCESS_KEY_ID: rides
      AWS_SECRET_ACCESS_KEY: rides-secret
    configs:
      - { source: pipeline, target: /etc/pipeline.yaml }
    stop_grace_period: 30s

  trino:
    image: trinodb/trino:476
    depends_on:
      metastore: { condition: service_healthy }
    configs:
      - { source: trino-catalog, target: /etc/trino/catalog/hudi.properties }
    ports:
      - 127.0.0.1:8080:8080

networks:
  default:
    name: hudi-connect # the usual name has an underscore, which Java refuses in a host name

configs:
  pipeline:
    content: |
      input:
        kafka:
          addresses: [ "$${KAFKA_BROKER}" ]
          topics: [ rides ]
          consumer_group: rides_hudi
          batching:
            period: 2s

      output:
        hudi:
          path: s3a://lake/rides_hudi
          table: rides
          record_key: [ ride_id ]
          partition_by: [ city ]
          precombine: ts
          s3:
            region: us-east-1
            endpoint: $${S3_ENDPOINT}
            force_path_style_urls: true
          hive_sync:
            uris: [ "$${METASTORE_URI}" ]
            database: default

  core-site:
    content: |
      <configuration>
        <property><name>fs.s3a.endpoint</name><value>http://minio:9000</value></property>
        <property><name>fs.s3a.path.style.access</name><value>true</value></property>
        <property><name>fs.s3a.access.key</name><value>rides</value></property>
        <property><name>fs.s3a.secret.key</name><value>rides-secret</value></property>
      </configuration>

  trino-catalog:
    content: |
      connector.name=hudi
      hive.metastore.uri=thrift://metastore:9083
      fs.native-s3.enabled=true
      s3.endpoint=http://minio:9000
      s3.region=us-east-1
      s3.path-style-access=true
      s3.aws-access-key=rides
      s3.aws-secret-key=rides-secret
