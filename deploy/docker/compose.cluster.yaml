# Three nodes on one host, on its ports 3001, 3011 and 3021. Run ./make-secrets first.
name: council-cluster

x-node: &node
  extends: {file: common.yaml, service: node}
  secrets: [cookie, operator-key]
  environment:
    COUNCIL_COOKIE_FILE: /run/secrets/cookie
    COUNCIL_OPERATOR_KEY_FILE: /run/secrets/operator-key
    COUNCIL_SEEDS: council-0,council-1,council-2
    COUNCIL_NO_DISCOVER: "1"
    COUNCIL_CLUSTER_WIDE: "1"

services:
  council-0:
    <<: *node
    hostname: council-0
    ports: ["127.0.0.1:3001:3001"]
    volumes: ["data-0:/data"]
  council-1:
    <<: *node
    hostname: council-1
    ports: ["127.0.0.1:3011:3001"]
    volumes: ["data-1:/data"]
  council-2:
    <<: *node
    hostname: council-2
    ports: ["127.0.0.1:3021:3001"]
    volumes: ["data-2:/data"]

volumes:
  data-0:
  data-1:
  data-2:

secrets:
  cookie:
    file: secrets/cookie
  operator-key:
    file: secrets/operator-key
