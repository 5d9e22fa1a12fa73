# The cloud under Docker Compose: see docs/deployment.md.

COMPOSE := docker compose --env-file installation/cloud.env
# Only from the command line: shells set HOST for ends of their own.
given = $(if $(filter command line,$(origin $1)),$($1))
# The first time, the server goes by its own name unless told otherwise.
INIT := $(addprefix --host=,$(or $(call given,HOST),$(if $(wildcard installation),,$(shell hostname)))) \
	$(addprefix --https-port=,$(call given,HTTPS_PORT)) $(addprefix --broker-port=,$(call given,BROKER_PORT)) \
	$(if $(SIMULATED),--simulated-plant)
PROFILE := $(if $(SIMULATED),--profile simulated)

.PHONY: up down backup restore images

images: .venv/.deploy
	@$(BIN)/rotorwatch deploy init $(INIT) > /dev/null
	$(COMPOSE) $(PROFILE) build

up: images ## Start or upgrade the cloud: [HOST=name] [HTTPS_PORT=443] [BROKER_PORT=8883] [SIMULATED=1]
	$(COMPOSE) $(PROFILE) up --detach --wait
	@$(BIN)/rotorwatch deploy init

down: ## Stop the cloud, and keep its data
	$(COMPOSE) --profile simulated down

backup: ## Write the database to FILE
	@test -n "$(FILE)" || { echo "give FILE=name.gz"; exit 2; }
	umask 077 && $(COMPOSE) run --rm -T setup admin backup - > "$(FILE).partial"
	mv "$(FILE).partial" "$(FILE)"

restore: images ## Load FILE into a cloud that has not been started yet
	$(COMPOSE) run --rm -T setup admin restore - < "$(FILE)"
