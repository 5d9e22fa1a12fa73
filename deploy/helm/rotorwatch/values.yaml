image:
  repository: rotorwatch-cloud
  tag: "" # default: the chart's appVersion
  pullSecrets: []

# A Secret with the keys DATABASE_URL, REDIS_URL and SECRET_KEY, and any other setting that is secret.
secret: rotorwatch

# Optional: a Secret to mount at /etc/rotorwatch-ca, for those URLs' sslrootcert and ssl_ca_certs.
caSecret: ""

broker:
  url: mqtts://mosquitto:8884
  # A Secret with ingest's ca.crt, tls.crt and tls.key.
  tlsSecret: rotorwatch-ingest

api:
  # A Secret with tls.crt and tls.key. The API speaks only HTTPS, also to an ingress.
  tlsSecret: rotorwatch-https
  service:
    type: ClusterIP
    port: 443
    annotations: {}

# Further settings, without ROTORWATCH_, such as {PUBLIC_URL: "https://rotorwatch.example.com"}.
settings: {}

# Each may also have its own `resources`.
services:
  ingest: {replicas: 2}
  detection: {replicas: 1}
  diagnosis: {replicas: 1}
  health: {replicas: 1}
  alerts: {replicas: 1}
  notifications: {replicas: 1}
  api: {replicas: 2}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
