// Package explore serves one target to the user's browser: the report's page, and the views that it asks for.
package explore

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"corewalk/internal/guard"
	"corewalk/internal/inspect"
	"corewalk/internal/render/page"
	"corewalk/internal/render/page/view"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// Server has a port on loopback, and the token that admits to it.
type Server struct {
	listener net.Listener
	token    string
}

// Listen takes a port, or with zero any that is free.
func Listen(port uint16) (*Server, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)))
	if err != nil {
		return nil, err
	}
	return &Server{listener, rand.Text()}, nil
}

// URL is the page's address. Whoever has it can read all of the target.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/%s/", s.listener.Addr(), s.token) }

// Close gives up the port.
func (s *Server) Close() error { return s.listener.Close() }

// Serve loads the target's heap and answers requests, until ctx ends. It does not wait for the work that is then under way.
// The version is corewalk's own.
func (s *Server) Serve(ctx context.Context, target *inspect.Exploration, version string) error {
	return s.serve(ctx, routes(target, version), target.Load)
}

// serve returns the failure of a request or of load. After a panic, nothing that the answers share can be trusted.
func (s *Server) serve(parent context.Context, handler http.Handler, load func(context.Context)) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	guarded := func(w http.ResponseWriter, r *http.Request) {
		if err := guard.Run(func() error { handler.ServeHTTP(w, r); return nil }); err != nil {
			fail(err)
			http.Error(w, "corewalk has ended: "+text.Escape(err.Error()), http.StatusInternalServerError)
		}
	}
	server := &http.Server{
		Handler: gate{s.token, http.HandlerFunc(guarded)}, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute, DisableGeneralOptionsHandler: true,
	}
	guard.Go(func() { fail(server.Serve(s.listener)) })
	guard.Go(func() {
		if err := guard.Run(func() error { load(ctx); return nil }); err != nil {
			fail(err)
		}
	})
	<-ctx.Done()

	// Time for the last answers to get out. A browser's spare connection would hold Shutdown up for seconds.
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
	defer stop()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // its error is that of the listener, which is closed already
	}
	if parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func routes(target *inspect.Exploration, version string) http.Handler {
	mux, printed := http.NewServeMux(), &printedPage{version: version}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		html, policy, err := printed.of(target.Page())
		if err != nil {
			guard.Fail(err)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		_, _ = w.Write(html) // a browser that has left is no failure
	})
	mux.HandleFunc("/status", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, statusOf(target.Status())) })
	for _, name := range view.Names() {
		mux.HandleFunc("/view/"+string(name), func(w http.ResponseWriter, r *http.Request) {
			link, query := view.To(name), r.URL.Query()
			for _, key := range view.Keys() {
				link = link.With(key, query.Get(string(key)))
			}
			writeJSON(w, views{target}.answer(r.Context(), link))
		})
	}
	return mux
}

func writeJSON[T status | *view.View](w http.ResponseWriter, answer T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // it fails only if the browser has left
}

// status is what the page polls.
type status struct {
	Heap inspect.HeapState `json:"heap"`
	Step string            `json:"step,omitempty"`
	// Share is how much of the step is done, from 0 to 1.
	Share   float64 `json:"share,omitempty"`
	Problem string  `json:"problem,omitempty"`
}

func statusOf(now inspect.Status) status {
	shown := status{Heap: now.Heap, Step: text.Escape(now.Step)}
	if now.Total > 0 {
		shown.Share = float64(now.Done) / float64(now.Total)
	}
	if now.Lack != nil {
		shown.Problem = "No heap to explore: " + text.Escape(now.Lack.Error()) + "."
	}
	return shown
}

// printedPage keeps the HTML of the latest page, which is slow to print for a great many threads.
type printedPage struct {
	version string
	mutex   sync.Mutex
	page    *report.Page
	html    []byte
	policy  string
}

func (p *printedPage) of(latest *report.Page, provisional bool) (html []byte, policy string, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.page != latest {
		var out bytes.Buffer
		explorer := page.Explorer{Views: asStrings(view.Names()), Keys: asStrings(view.Keys()), Provisional: provisional}
		if p.policy, err = page.WriteExplorer(&out, latest, p.version, explorer); err != nil {
			return nil, "", err
		}
		p.page, p.html = latest, out.Bytes()
	}
	return p.html, p.policy, nil
}

func asStrings[T ~string](all []T) []string {
	return report.Each(all, func(each T) string { return string(each) })
}
