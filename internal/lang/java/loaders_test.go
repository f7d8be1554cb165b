package java

import "testing"

func TestApplicationAt(t *testing.T) {
	for origin, want := range map[string]string{
		"/srv/webapps/store/WEB-INF/classes/":              "store",
		"file:/srv/store.war*/WEB-INF/lib/a.jar":           "store.war",
		"/tmp/jetty-store_war-12/webapp/WEB-INF/classes/":  "jetty-store_war-12",
		"https://me:secret@example.com/rules.jar!/":        "rules.jar",
		"https://me:secret@example.com/rules.jar?secret!/": "rules.jar",
		"/build/target/classes/":                           "",
	} {
		shown := nestedHost.ReplaceAllString(origin, "")
		if got := applicationAt(shown); got != want || shown[0] != '/' {
			t.Errorf("%s is shown as %s, of application %q; want %q", origin, shown, got, want)
		}
	}
}
