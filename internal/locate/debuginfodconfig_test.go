package locate

import (
	"net/http"
	"strings"
	"testing"
)

func FuzzServers(f *testing.F) {
	f.Add("https://a.invalid/ ima:enforcing b.invalid:8002 ima:ignore file:///srv/debug http://user:word@[::1]/x")
	f.Fuzz(func(t *testing.T, list string) {
		parseServers(list)
		if servers, _ := parseServers("ima:enforcing " + list); len(servers) > 0 && !strings.Contains(list, "ima:ignore") {
			t.Errorf("%v would be asked with no check", servers)
		}
	})
}

func FuzzHeaders(f *testing.F) {
	f.Add("Authorization: Bearer a:b\r\n\n \nX-Key:1")
	f.Fuzz(func(t *testing.T, text string) {
		headers, _ := parseHeaders(text)
		var sent strings.Builder
		if err := headers.Write(&sent); err != nil || strings.Count(sent.String(), "\n") != countFields(headers) {
			t.Errorf("%q is sent as %q: %v", text, &sent, err)
		}
	})
}

func countFields(headers http.Header) (count int) {
	for _, values := range headers {
		count += len(values)
	}
	return count
}
