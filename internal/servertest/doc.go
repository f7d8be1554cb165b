// Package servertest stages outages on real servers, and tests that triage names their causes, and that it finds nothing
// wrong with the same servers in health. With -v the tests print each answer, and -keep saves the captures:
//
//	go test ./internal/servertest -v -run 'Outages/tomcat/leak' -keep /var/tmp/outages -jdk 21
package servertest
