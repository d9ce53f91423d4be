# One node of a mesh that spans hosts. Every host needs the same secrets/cookie.
name: council
services:
  council:
    extends: {file: common.yaml, service: node}
    environment:
      COUNCIL_NODE_NAME: ${COUNCIL_NODE_NAME:?give this node a name of its own}
      COUNCIL_ADVERTISE_ADDR: ${COUNCIL_ADVERTISE_ADDR:?give the host:3002 at which other hosts reach this one}
      COUNCIL_SEEDS: ${COUNCIL_SEEDS:?list some hosts of the mesh, with commas between}
      COUNCIL_COOKIE_FILE: /run/secrets/cookie
      COUNCIL_NO_DISCOVER: "1"
    secrets: [cookie]
    ports:
      - "127.0.0.1:3001:3001"
      - "3002:3002"
    volumes: ["data:/data"]
volumes:
  data:
secrets:
  cookie:
    file: secrets/cookie
