# An edge. Put this beside its bundle, as ./bundle, and give that to the container's user:
#   sudo chown -R 10001:10001 bundle && docker compose up --detach
name: rotorwatch-edge

services:
  edge:
    image: ${EDGE_IMAGE:-rotorwatch-edge}
    restart: unless-stopped
    network_mode: host # sources listen on, and reach, the rack's network
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    stop_grace_period: 20s
    logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}
    volumes:
      - data:/var/lib/rotorwatch
      - ./bundle:/etc/rotorwatch:ro,z

volumes:
  data:
