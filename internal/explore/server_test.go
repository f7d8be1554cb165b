package explore

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

func listen(t *testing.T) *Server {
	t.Helper()
	t.Setenv("COREWALK_TRACEBACK", "")
	server, err := Listen(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func TestAPanicInAHandlerEndsTheServer(t *testing.T) {
	server, ended := listen(t), make(chan error)
	go func() {
		ended <- server.serve(t.Context(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("on purpose") }), func(context.Context) {})
	}()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL(), nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	const want = "internal error: on purpose"
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusInternalServerError || !strings.Contains(string(body), want) {
		t.Errorf("the answer is %s %q", response.Status, body)
	}
	if err := <-ended; err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("it ended with %v", err)
	}
}

func TestAPanicInLoadingEndsTheServer(t *testing.T) {
	err := listen(t).serve(t.Context(), http.NotFoundHandler(), func(context.Context) { panic("on purpose") })
	if err == nil || !strings.HasPrefix(err.Error(), "internal error: on purpose") {
		t.Errorf("it ended with %v", err)
	}
}

func TestEachServerHasItsOwnToken(t *testing.T) {
	if a, b := listen(t), listen(t); a.token == b.token || len(a.token) < 26 || !strings.HasPrefix(a.URL(), "http://127.0.0.1:") {
		t.Errorf("the addresses are %s and %s", a.URL(), b.URL())
	}
}
