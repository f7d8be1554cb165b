.PHONY: schema
schema: ## Write docs/schema.json from the types in internal/report
	go test ./internal/report -run TestSchemaIsCurrent -update
