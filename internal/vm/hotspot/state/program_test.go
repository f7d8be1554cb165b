package state

import "testing"

func TestOptionsThatCanHoldSecretsAreCut(t *testing.T) {
	for option, want := range map[string]string{
		"-Xmx4g":                           "-Xmx4g",
		"-XX:+UseG1GC":                     "-XX:+UseG1GC",
		"-XX:MaxRAMPercentage=75.0":        "-XX:MaxRAMPercentage=75.0",
		"-Xshare:off":                      "-Xshare:off",
		"-XX:OnError=curl -u admin:secret": "-XX:OnError=",
		"-XX:StartFlightRecording:name=x":  "-XX:StartFlightRecording:",
		"-Xrunjdwp:address=secret":         "-Xrunjdwp:",
		"-Dpin=1234":                       "",
		"-javaagent:agent.jar=key=secret":  "",
		"-agentlib:jdwp=secret":            "",
	} {
		if got, cut := PublicPart(option); got != want || cut != (option != want) {
			t.Errorf("of %s, %q is shown (cut: %v), want %q", option, got, cut, want)
		}
	}
}
