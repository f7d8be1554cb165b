package targettest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const (
	secret = "s3cr3t-t0k3n"
	// stripInlined leaves a stripped program, and in the folder "served" its debug file and dwz's supplement.
	stripInlined = `gcc -O2 -g -Wl,--build-id -o inlined inlined.c && cp inlined twin && dwz -5 -m shared inlined twin
		serve() { mkdir -p served/buildid/$2 && cp $1 served/buildid/$2/debuginfo; }
		objcopy --only-keep-debug inlined debug && objcopy --dump-section .debug_sup=sup shared /dev/null
		serve debug $(readelf -n inlined | sed -n 's/.*Build ID: //p') && serve shared $(tail -c 20 sup | od -An -tx1 | tr -d ' \n')
		strip inlined && rm twin shared debug sup`
)

// mockServer is a debuginfod server on loopback that keeps the requests it gets.
type mockServer struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []*http.Request
}

// newMock starts a server whose handler is also told how many requests came before.
func newMock(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, earlier int)) *mockServer {
	t.Helper()
	m := &mockServer{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mutex.Lock()
		earlier := len(m.requests)
		m.requests = append(m.requests, r)
		m.mutex.Unlock()
		handle(w, r, earlier)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mockServer) seen() []*http.Request {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.requests)
}

// strippedCrash is the core of a program whose DWARF only a server has.
type strippedCrash struct {
	*testbed.Core
	// served is a folder in the layout of a server.
	served string
}

func crashStripped(t *testing.T) strippedCrash {
	t.Helper()
	testbed.Tool(t, "dwz", "dwz")
	core := testbed.Native(t).Crash(t, testbed.Scenario{Dir: "c/inlined", Script: stripInlined})
	return strippedCrash{core, filepath.Join(core.Dir, "served")}
}

func (c strippedCrash) serve(w http.ResponseWriter, r *http.Request, _ int) {
	http.FileServer(http.Dir(c.served)).ServeHTTP(w, r)
}

func answerStatus(code int) func(http.ResponseWriter, *http.Request, int) {
	return func(w http.ResponseWriter, _ *http.Request, _ int) { http.Error(w, secret, code) }
}

func writeSetting(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func headersFile(t *testing.T, text string) string {
	t.Helper()
	return "DEBUGINFOD_HEADERS_FILE=" + writeSetting(t, filepath.Join(t.TempDir(), "headers"), text)
}

// find asks for a function that only both downloads together name. It must be found unless a complaint is expected.
func (c strippedCrash) find(t *testing.T, complaint, servers string, env ...string) {
	t.Helper()
	env = append([]string{"DEBUGINFOD_URLS=" + servers, "DEBUGINFOD_CACHE_PATH=" + t.TempDir()}, env...)
	answer, result := answerWith[report.Symbols](t, env, "symbols", filepath.Join(c.Dir, "inlined"), "--find", "add_to_total")
	want := report.BreakableYes
	if complaint != "" {
		want = report.BreakableUnknown
	}
	if found := answer.Files[0].Find; found.Breakable != want || !strings.Contains(found.Summary, complaint) {
		t.Errorf("%s, want %s and %q", found.Summary, want, complaint)
	}
	if strings.Contains(result.Stdout+result.Stderr, secret) {
		t.Errorf("the secret is shown:\n%s%s", result.Stdout, result.Stderr)
	}
}

func TestDebuginfodAddresses(t *testing.T) {
	core := crashStripped(t)
	core.find(t, "", "file://"+core.served+"/")
	core.find(t, "", strings.TrimPrefix(newMock(t, core.serve).URL, "http://"))
	core.find(t, "", newMock(t, answerStatus(http.StatusNotFound)).URL+"\t"+newMock(t, core.serve).URL)
	core.find(t, "word 1 of DEBUGINFOD_URLS", "ftp://user:"+secret+"@127.0.0.1")
}

func TestDebuginfodFrames(t *testing.T) {
	core := crashStripped(t)
	stacks := func(server string) (string, testbed.Result) {
		answer, result := answerWith[report.Stacks](t, []string{"DEBUGINFOD_URLS=" + server, "DEBUGINFOD_CACHE_PATH=" + t.TempDir()}, "stacks", core.Path)
		return answer.Threads[0].Frames[0].Function, result
	}
	if function, result := stacks(newMock(t, core.serve).URL); function != "add_to_total" || result.Stderr != "" || result.ExitCode != 0 {
		t.Errorf("in %q: %+v", function, result)
	}
	if _, result := stacks(newMock(t, answerStatus(http.StatusForbidden)).URL); strings.Count(result.Stderr, "403 Forbidden") != 1 || result.ExitCode != 0 {
		t.Errorf("a refusal is to be said once: %+v", result)
	}
}

func TestDebuginfodHeaders(t *testing.T) {
	core := crashStripped(t)
	elsewhere := newMock(t, core.serve)
	front := newMock(t, func(w http.ResponseWriter, r *http.Request, _ int) {
		switch path, moved := strings.CutPrefix(r.URL.Path, "/moved"); {
		case r.Header.Get("X-Api-Key") != secret || r.Header.Get("Authorization") != "Bearer "+secret:
			w.WriteHeader(http.StatusUnauthorized)
		case moved:
			http.Redirect(w, r, elsewhere.URL+path, http.StatusFound)
		default:
			http.Redirect(w, r, "/moved"+path+"?key="+secret, http.StatusFound)
		}
	})
	core.find(t, "", front.URL, headersFile(t, "\ufeffX-Api-Key:"+secret+" \r\n \r\nAuthorization: Bearer "+secret))
	for _, request := range elsewhere.seen() {
		for name, values := range request.Header {
			if strings.Contains(strings.Join(values, ""), secret) {
				t.Errorf("%s went to another server", name)
			}
		}
	}
	core.find(t, "401 Unauthorized", strings.Replace(front.URL, "//", "//user:"+secret+"@", 1)+"/"+secret)
	core.find(t, "line 2 of DEBUGINFOD_HEADERS_FILE", front.URL, headersFile(t, "A: b\nBearer "+secret+"\n"))
	core.find(t, "DEBUGINFOD_HEADERS_FILE can't be read", front.URL, "DEBUGINFOD_HEADERS_FILE=Authorization: "+secret)
}

func TestDebuginfodSignatures(t *testing.T) {
	core := crashStripped(t)
	server := newMock(t, core.serve)
	if core.find(t, "can't check IMA signatures", "ima:enforcing "+server.URL); len(server.seen()) > 0 {
		t.Error("the server was asked")
	}
	if core.find(t, "", "ima:enforcing "+server.URL+" ima:ignore file://"+core.served); len(server.seen()) > 0 {
		t.Error("the server was asked")
	}
}

func TestDebuginfodRetries(t *testing.T) {
	core := crashStripped(t)
	core.find(t, "", newMock(t, func(w http.ResponseWriter, r *http.Request, earlier int) {
		if earlier < 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		core.serve(w, r, earlier)
	}).URL)
	for _, limit := range []int{0, 4} {
		server := newMock(t, answerStatus(http.StatusBadGateway))
		if core.find(t, "502 Bad Gateway", server.URL, "DEBUGINFOD_RETRY_LIMIT="+strconv.Itoa(limit)); len(server.seen()) != limit+1 {
			t.Errorf("%d requests with a limit of %d", len(server.seen()), limit)
		}
	}
}

func TestDebuginfodLimits(t *testing.T) {
	core := crashStripped(t)
	// This server never finishes, so each limit is certain to be reached.
	endless := func(size int) string {
		return newMock(t, func(w http.ResponseWriter, r *http.Request, _ int) {
			_, _ = w.Write(append([]byte("\x7fELF"), make([]byte, size)...))
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}).URL
	}
	server := newMock(t, core.serve)
	core.find(t, "larger than DEBUGINFOD_MAXSIZE", server.URL, "DEBUGINFOD_MAXSIZE=100")
	if seen := server.seen(); len(seen) != 1 || seen[0].Header.Get("X-Debuginfod-Maxsize") != "100" {
		t.Errorf("the server was not told the limit, or was asked again: %v", seen)
	}
	core.find(t, "larger than DEBUGINFOD_MAXSIZE", endless(1<<20), "DEBUGINFOD_MAXSIZE=500000")
	core.find(t, "", server.URL, "DEBUGINFOD_MAXSIZE=1000000", "DEBUGINFOD_TIMEOUT=0")
	core.find(t, "DEBUGINFOD_MAXTIME", endless(10), "DEBUGINFOD_MAXTIME=1", "DEBUGINFOD_TIMEOUT=-1")
	core.find(t, "DEBUGINFOD_TIMEOUT", endless(10), "DEBUGINFOD_TIMEOUT=1")
	core.find(t, "not a whole number", server.URL, "DEBUGINFOD_MAXSIZE=10M")
}

func TestDebuginfodCache(t *testing.T) {
	core := crashStripped(t)
	folder := t.TempDir()
	cache := "DEBUGINFOD_CACHE_PATH=" + folder
	core.find(t, "login page", newMock(t, answerStatus(http.StatusOK)).URL, cache)
	server := newMock(t, core.serve)
	ask := func(server string) report.Breakable {
		answer, _ := answerWith[report.Symbols](t, []string{cache, "DEBUGINFOD_URLS=" + server}, "symbols", filepath.Join(core.Dir, "inlined"), "--find", "post")
		return answer.Files[0].Find.Breakable
	}
	if ask(newMock(t, answerStatus(http.StatusNotFound)).URL) != report.BreakableNo || ask(server.URL) != report.BreakableNo {
		t.Error("a miss is not remembered")
	}
	writeSetting(t, filepath.Join(folder, "cache_miss_s"), "0\n")
	core.find(t, "", server.URL, cache)
	core.find(t, "", newMock(t, answerStatus(http.StatusInternalServerError)).URL, cache)
	core.find(t, "can't check IMA signatures", "ima:enforcing "+server.URL, cache)
}
