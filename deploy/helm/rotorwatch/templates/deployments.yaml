{{- range $name, $service := .Values.services }}
{{- $tlsSecret := get (dict "ingest" $.Values.broker.tlsSecret "api" $.Values.api.tlsSecret) $name }}
{{- $scheme := ternary "HTTPS" "HTTP" (eq $name "api") }}
{{- $labels := dict "app.kubernetes.io/name" $.Chart.Name "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/component" $name }}
{{- $settings := deepCopy $.Values.settings }}
{{- if eq $name "ingest" }}
{{- $settings = merge $settings (dict "BROKER_URL" $.Values.broker.url "BROKER_CA_FILE" "/etc/rotorwatch/ca.crt" "BROKER_CERT_FILE" "/etc/rotorwatch/tls.crt" "BROKER_KEY_FILE" "/etc/rotorwatch/tls.key") }}
{{- else if eq $name "api" }}
{{- $settings = merge $settings (dict "TLS_CERT_FILE" "/etc/rotorwatch/tls.crt" "TLS_KEY_FILE" "/etc/rotorwatch/tls.key") }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{ toJson $labels }}
spec:
  replicas: {{ $service.replicas }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {{ toJson (merge (deepCopy $.Values.podAnnotations) (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8000" "prometheus.io/scheme" (lower $scheme))) }}
    spec:
      enableServiceLinks: false # a Service named rotorwatch would set ROTORWATCH_PORT
      terminationGracePeriodSeconds: 70 # a notification may be on its way
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $labels }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ $name }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          args: [serve, {{ $name }}]
          envFrom:
            - prefix: ROTORWATCH_
              secretRef: {name: {{ $.Values.secret | quote }}}
          env:
            # Named, so that a pod without it does not start on a database of its own.
            - name: ROTORWATCH_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ $.Values.secret | quote }}, key: DATABASE_URL}
            # Named too: without it, no route could be stored.
            - name: ROTORWATCH_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: {{ $.Values.secret | quote }}, key: SECRET_KEY}
            {{- range $key, $value := $settings }}
            - name: ROTORWATCH_{{ $key }}
              value: {{ $value | quote }}
            {{- end }}
          ports:
            - {name: web, containerPort: 8000}
          startupProbe: # allows for a long migration
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          resources: {{ toJson ($service.resources | default $.Values.resources) }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $.Values.caSecret }}
            - {name: ca, mountPath: /etc/rotorwatch-ca, readOnly: true}
            {{- end }}
            {{- if $tlsSecret }}
            - {name: tls, mountPath: /etc/rotorwatch, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $.Values.caSecret }}
        - {name: ca, secret: {secretName: {{ $.Values.caSecret | quote }} }}
        {{- end }}
        {{- if $tlsSecret }}
        - name: tls
          secret: {secretName: {{ $tlsSecret | quote }}, defaultMode: 288} # 0440
        {{- end }}
{{- if gt (int $service.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $labels }}
{{- end }}
{{- end }}
