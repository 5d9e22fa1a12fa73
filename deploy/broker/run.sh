#!/bin/sh
# Runs Mosquitto, and starts it afresh when a certificate is renewed or revoked. Mosquitto checks a client's
# certificate only as it connects, so a reload would leave a revoked edge connected. A restart loses no report.

fingerprint() { cat /etc/rotorwatch/*.pem /etc/mosquitto/acl /etc/mosquitto/mosquitto.conf | cksum; }

trap 'kill "$broker"; wait "$broker"; exit 0' INT TERM
while :; do
    loaded=$(fingerprint)
    mosquitto -c /etc/mosquitto/mosquitto.conf &
    broker=$!
    while [ "$(fingerprint)" = "$loaded" ]; do
        sleep 1
        kill -0 "$broker" || exit 1
    done
    kill "$broker"
    wait "$broker"
done
