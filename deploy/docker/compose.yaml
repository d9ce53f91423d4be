# One node, on this machine's port 3001.
name: council
services:
  council:
    extends: {file: common.yaml, service: node}
    environment:
      COUNCIL_NODE_NAME: ${COUNCIL_NODE_NAME:-council}
    ports: ["127.0.0.1:3001:3001"]
    volumes: ["data:/data"]
volumes:
  data:
