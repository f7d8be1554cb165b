package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"corewalk/internal/mem/filemap"
	"corewalk/internal/outfile"
)

// Artifact is a kind of file that a debuginfod server has for a build id.
type Artifact string

// The artifacts, as the protocol spells them.
const (
	Executable Artifact = "executable"
	DebugInfo  Artifact = "debuginfo"
)

const (
	// minProgress is what a server must send within each timeout.
	minProgress  = 100 << 10
	maxRedirects = 6
	// maxFailures is how many files a server may fail on in a row before it is left alone.
	maxFailures = 3
)

// ErrNotOnServer says that every server answered, and none has the file.
var ErrNotOnServer = errors.New("not on the server")

var (
	errTooLarge = errors.New("the file is larger than DEBUGINFOD_MAXSIZE or 8 GiB")
	errTooLong  = errors.New("the download took longer than DEBUGINFOD_MAXTIME")
	errStalled  = errors.New("it sent less than 100 KiB within DEBUGINFOD_TIMEOUT")
	errNotELF   = errors.New("it sent something other than an ELF file, such as a login page")
)

// statusError is an HTTP status. The server's own words are left out, as they could repeat a credential.
type statusError int

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e))))
}

// debuginfod downloads files by build id.
type debuginfod struct {
	options Options

	mutex sync.Mutex
	// config is read on first use, so that a command which needs no file says nothing about it.
	config  *debuginfodConfig
	servers []*server
	warned  map[string]bool
}

type server struct {
	*url.URL
	failures int
	// abandoned is the error for which it is not asked again, so that a dead server costs one timeout in all.
	abandoned error
}

// newDebuginfod returns nil unless the user has named servers.
func newDebuginfod(options Options) *debuginfod {
	if strings.TrimSpace(os.Getenv("DEBUGINFOD_URLS")) == "" {
		return nil
	}
	return &debuginfod{options: options, warned: map[string]bool{}}
}

func (d *debuginfod) warn(err error) {
	if text := "debuginfod: " + err.Error(); !d.warned[text] && d.options.Warn != nil {
		d.warned[text] = true
		d.options.Warn(text)
	}
}

func (d *debuginfod) configure() {
	d.config = readDebuginfodConfig()
	for _, address := range d.config.servers {
		d.servers = append(d.servers, &server{URL: address})
	}
	for _, problem := range d.config.problems {
		d.warn(problem)
	}
}

// fetch offers the artifact in the cache, and then each server's, until one is accepted.
func (d *debuginfod) fetch(buildID []byte, artifact Artifact, judge func(path string) bool) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	accept := func(path string) bool { // judging a file can take another download
		d.mutex.Unlock()
		defer d.mutex.Lock()
		return judge(path)
	}
	if d.config == nil {
		d.configure()
	}
	failure := ErrNotOnServer
	if len(d.config.problems) > 0 {
		failure = d.config.problems[0]
	}
	if len(d.servers) == 0 { // nor is the cache used: no signature was checked for what is in it
		return failure
	}
	name := fmt.Sprintf("%x/%s", buildID, artifact)
	path := filepath.Join(d.config.cache, filepath.FromSlash(name))
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && accept(path) {
		_ = os.Chtimes(path, time.Now(), time.Time{}) // elfutils removes what has not been read for a week
		return nil
	} else if err == nil && info.Size() == 0 && time.Since(info.ModTime()) < d.config.missLifetime() {
		return failure
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		d.warn(err)
		return err
	}
	for _, s := range d.servers {
		err := d.ask(s, name, path)
		if err == nil && accept(path) {
			return nil
		} else if err == nil {
			err = errors.New("it sent a file that is not the one asked for")
		}
		if !errors.Is(err, ErrNotOnServer) {
			failure = fmt.Errorf("%s: %w", serverName(s.URL), err)
			d.warn(failure)
		}
	}
	if errors.Is(failure, ErrNotOnServer) {
		_ = outfile.Write(context.Background(), path, true, func(*os.File) error { return nil })
	}
	return failure
}

// ask downloads from one server, again after a failure that may pass.
func (d *debuginfod) ask(s *server, name, path string) error {
	if s.abandoned != nil {
		return s.abandoned
	}
	err := d.download(s.URL, name, path)
	for retry := 0; retry < d.config.retries && mayPass(err); retry++ {
		err = d.download(s.URL, name, path)
	}
	if err == nil || errors.Is(err, ErrNotOnServer) || errors.Is(err, errTooLarge) || errors.Is(err, errTooLong) {
		s.failures = 0
	} else if s.failures++; s.failures == maxFailures || errors.Is(err, errStalled) {
		s.abandoned = err
	}
	return err
}

func mayPass(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
	}
	for _, final := range []error{nil, ErrNotOnServer, errTooLarge, errTooLong, errStalled, errNotELF} {
		if errors.Is(err, final) {
			return false
		}
	}
	return true
}

func (d *debuginfod) download(from *url.URL, name, path string) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	defer time.AfterFunc(d.config.maxTime, func() { cancel(errTooLong) }).Stop()
	stall := time.AfterFunc(d.config.timeout, func() { cancel(errStalled) })
	defer stall.Stop()
	body, size, err := d.open(ctx, from.JoinPath("buildid", name))
	if err == nil {
		defer body.Close()
		err = d.save(body, size, path, func() { stall.Reset(d.config.timeout) })
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// open returns a file's contents, and its size or -1.
func (d *debuginfod) open(ctx context.Context, file *url.URL) (io.ReadCloser, int64, error) {
	if file.Scheme == "file" {
		return openLocal(file.Path)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, file.String(), nil)
	if err != nil {
		return nil, 0, withoutURL(err)
	}
	request.Header = d.config.headers.Clone()
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if d.config.maxSize > 0 {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(d.config.maxSize, 10))
	}
	response, err := (&http.Client{CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, 0, withoutURL(err)
	}
	switch response.StatusCode {
	case http.StatusOK:
		return response.Body, response.ContentLength, nil
	case http.StatusNotFound:
		err = ErrNotOnServer
	case http.StatusNotAcceptable:
		err = errTooLarge
	default:
		err = statusError(response.StatusCode)
	}
	_ = response.Body.Close()
	return nil, 0, err
}

func openLocal(name string) (io.ReadCloser, int64, error) {
	if drive := strings.TrimPrefix(name, "/"); filepath.VolumeName(drive) != "" { // file:///C:/symbols
		name = drive
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, ErrNotOnServer
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular():
		return nil, 0, filemap.ErrNotRegular
	}
	file, err := os.Open(name)
	return file, info.Size(), err
}

// withoutURL drops the address that net/http puts into an error, since it can hold a credential.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// checkRedirect keeps the user's headers with the server that they are for. net/http would hold back
// only the few that it knows to be secret, and not from another port or a subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.New("it redirects too often")
	}
	for _, earlier := range via {
		if serverName(earlier.URL) != serverName(next.URL) {
			clear(next.Header)
			next.Host = ""
		}
	}
	return nil
}

func (d *debuginfod) save(body io.Reader, size int64, path string, progressed func()) error {
	limit := cmp.Or(d.config.maxSize, maxDownload)
	if size > limit {
		return errTooLarge
	}
	var magic strings.Builder
	if _, err := io.CopyN(&magic, body, 4); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if magic.String() != "\x7fELF" { // the cache is shared, and gdb would keep failing on it
		return errNotELF
	}
	body = io.MultiReader(strings.NewReader(magic.String()), body)
	return outfile.Write(context.Background(), path, true, func(file *os.File) error {
		for done := int64(0); ; {
			n, err := io.CopyN(file, body, minProgress)
			switch done += n; {
			case done > limit:
				return errTooLarge
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			}
			progressed()
			d.options.Progress.Update("downloading symbols", done, size)
		}
	})
}
