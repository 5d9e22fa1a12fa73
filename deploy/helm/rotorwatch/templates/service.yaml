apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-api
  annotations: {{ toJson .Values.api.service.annotations }}
spec:
  type: {{ .Values.api.service.type }}
  ports:
    - {name: https, appProtocol: https, port: {{ .Values.api.service.port }}, targetPort: web}
  selector:
    app.kubernetes.io/name: {{ .Chart.Name }}
    app.kubernetes.io/instance: {{ .Release.Name }}
    app.kubernetes.io/component: api
