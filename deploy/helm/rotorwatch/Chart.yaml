apiVersion: v2
name: rotorwatch
description: Rotorwatch's cloud services, against your own Postgres, Redis and MQTT broker
type: application
version: 0.1.0
appVersion: 0.1.0
