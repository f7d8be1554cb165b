package explore

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestGate(t *testing.T) {
	const link = "Sec-Fetch-Site: cross-site, Sec-Fetch-Mode: navigate, Sec-Fetch-Dest: document"
	admitted := gate{"TOKEN", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "secret ", r.URL.Path) })}
	for _, c := range []struct {
		method, host, path, headers string
		want                        int
	}{
		{"GET", "127.0.0.1:80", "/TOKEN/", "", 200},
		{"GET", "LocalHost:9000", "/TOKEN/api/x", "Origin: http://LocalHost:9000, Sec-Fetch-Site: same-origin", 200},
		{"GET", "[::1]:9000", "/TOKEN/", "Sec-Fetch-Site: none", 200},
		{"GET", "localhost", "/TOKEN/", link, 200},
		{"GET", "localhost", "/TOKEN", "", 302},

		{"GET", "localhost", "/", "", 403},
		{"GET", "localhost", "/api/x", "", 403},
		{"GET", "localhost", "/TOKE/", "", 403},
		{"GET", "localhost", "/TOKENS/", "", 403},
		{"GET", "localhost", "/x/../TOKEN/", "", 403},
		{"GET", "localhost", "/", link, 403},

		{"GET", "rebound.example", "/TOKEN/", "", 403},
		{"GET", "127.0.0.1.example:80", "/TOKEN/", "", 403},
		{"GET", "localhost.example", "/TOKEN/", link, 403},
		{"GET", "", "/TOKEN/", "", 403},

		{"GET", "localhost:80", "/TOKEN/api/x", "Origin: http://localhost:81", 403},
		{"GET", "localhost:80", "/TOKEN/api/x", "Origin: null", 403},
		{"GET", "localhost", "/TOKEN/api/x", "Sec-Fetch-Site: same-site", 403},
		{"GET", "localhost", "/TOKEN/api/x", link, 403},
		{"GET", "localhost", "/TOKEN/", "Sec-Fetch-Site: cross-site, Sec-Fetch-Mode: no-cors, Sec-Fetch-Dest: script", 403},
		{"GET", "localhost", "/TOKEN/", "Sec-Fetch-Site: cross-site, Sec-Fetch-Mode: navigate, Sec-Fetch-Dest: iframe", 403},

		{"POST", "localhost", "/TOKEN/api/x", "", 405},
		{"OPTIONS", "localhost", "/TOKEN/api/x", "", 405},
	} {
		request, response := httptest.NewRequest(c.method, c.path, nil), httptest.NewRecorder()
		request.Host = c.host
		for header := range strings.SplitSeq(c.headers, ", ") {
			if name, value, found := strings.Cut(header, ": "); found {
				request.Header.Set(name, value)
			}
		}
		admitted.ServeHTTP(response, request)
		body, header := response.Body.String(), response.Header()
		if response.Code != c.want || (body == "secret "+strings.TrimPrefix(c.path, "/TOKEN")) != (c.want == 200) {
			t.Errorf("%+v: %d %q", c, response.Code, body)
		}
		if c.want >= 400 && strings.Contains(fmt.Sprint(body, header), "TOKEN") {
			t.Errorf("%+v: the refusal tells the token", c)
		}
		if header.Get("Cache-Control") != "no-store" || header.Get("Referrer-Policy") != "no-referrer" || header.Get("Set-Cookie") != "" {
			t.Errorf("%+v: the headers are %v", c, header)
		}
	}
}
