package explore

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// gate admits only the user's own browser. Other users of the machine can reach the port, and so can any web page
// that the browser has open.
//
// The token is the first part of every path. A cookie would also be sent to the servers on the machine's other ports.
type gate struct {
	token string
	// next sees the path after the token.
	next http.Handler
}

// protectiveHeaders go with every response. The page replaces the content security policy with its own.
var protectiveHeaders = map[string]string{
	"Cache-Control":                "no-store",
	"Content-Security-Policy":      "default-src 'none'; frame-ancestors 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
}

func (g gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range protectiveHeaders {
		w.Header().Set(name, value)
	}
	token, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	isLinkToPage := rest == "" && isNavigation(r)
	switch {
	case !isLoopback(r.Host):
		http.Error(w, "corewalk answers only at 127.0.0.1 and localhost.", http.StatusForbidden)
	case !isFromOwnPage(r) && !isLinkToPage:
		http.Error(w, "corewalk does not answer other pages.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) != 1:
		http.Error(w, "Use the whole address that corewalk printed. It is new at each start.", http.StatusForbidden)
	case r.Method != http.MethodGet:
		w.Header().Set("Allow", http.MethodGet)
		http.Error(w, "corewalk answers only GET.", http.StatusMethodNotAllowed)
	case !strings.HasSuffix(r.URL.Path, "/") && rest == "": // the page's requests are relative to its folder
		http.Redirect(w, r, "/"+g.token+"/", http.StatusFound)
	default:
		http.StripPrefix("/"+g.token, g.next).ServeHTTP(w, r)
	}
}

// isLoopback refuses a name that an attacker's DNS server has pointed at this machine. Any port will do, since a tunnel
// may have another.
func isLoopback(host string) bool {
	return slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, strings.ToLower((&url.URL{Host: host}).Hostname()))
}

// isFromOwnPage also holds for an address that the user typed, and for a client that is no browser.
func isFromOwnPage(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return (origin == "" || origin == "http://"+r.Host) && (site == "" || site == "none" || site == "same-origin")
}

// isNavigation reports whether a link was followed, as from a terminal that runs in a browser. The page that has the link
// can read nothing of the answer.
func isNavigation(r *http.Request) bool {
	return r.Header.Get("Origin") == "" && r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}
