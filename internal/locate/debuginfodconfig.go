package locate

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corewalk/internal/mem/filemap"
)

const (
	// defaultTimeout is a third of elfutils': someone is waiting, and there is an answer without the file.
	defaultTimeout = 30 * time.Second
	defaultRetries = 2
	maxRetries     = 100
	maxDownload    = 8 << 30
	// defaultMissLifetime is how long an empty file in the cache stands for "no server has it".
	defaultMissLifetime = 10 * time.Minute
)

// debuginfodConfig is what the environment says, by debuginfod-client-config(7).
type debuginfodConfig struct {
	servers []*url.URL
	headers http.Header
	// timeout is how long a server may take for each minProgress bytes, and maxTime for a whole file.
	timeout, maxTime time.Duration
	maxSize          int64
	retries          int
	cache            string
	// problems lists the settings that were refused.
	problems []error
}

func readDebuginfodConfig() *debuginfodConfig {
	c := &debuginfodConfig{}
	c.servers, c.problems = parseServers(os.Getenv("DEBUGINFOD_URLS"))
	var failures []error
	number := func(name string, fallback, most int64) int64 {
		text := strings.TrimSpace(os.Getenv(name))
		value, err := strconv.ParseInt(text, 10, 64)
		if text == "" {
			return fallback
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s is %q, not a whole number", name, text))
		}
		return min(max(value, 0), most)
	}
	const noLimit = math.MaxInt32 // seconds; the variables spell it as zero
	c.timeout = time.Duration(cmp.Or(number("DEBUGINFOD_TIMEOUT", int64(defaultTimeout/time.Second), noLimit), noLimit)) * time.Second
	c.maxTime = time.Duration(cmp.Or(number("DEBUGINFOD_MAXTIME", 0, noLimit), noLimit)) * time.Second
	c.maxSize = number("DEBUGINFOD_MAXSIZE", 0, maxDownload)
	c.retries = int(number("DEBUGINFOD_RETRY_LIMIT", defaultRetries, maxRetries))
	var cacheErr, headersErr error
	c.cache, cacheErr = cacheFolder()
	c.headers, headersErr = readHeaders(os.Getenv("DEBUGINFOD_HEADERS_FILE"))
	// A download without the limits or credentials that the user meant is worse than none.
	for _, err := range append(failures, cacheErr, headersErr) {
		if err != nil {
			c.servers, c.problems = nil, append(c.problems, fmt.Errorf("no server is asked: %w", err))
		}
	}
	return c
}

// parseServers reads a list of URL prefixes, in which a word such as ima:enforcing governs those behind it.
func parseServers(list string) (servers []*url.URL, problems []error) {
	const noPolicy = "ima:ignore"
	policy := noPolicy
	for i, word := range strings.Fields(list) {
		if strings.HasPrefix(word, "ima:") {
			policy = word
			continue
		}
		switch server, ok := parseServer(word); {
		case !ok: // not quoted, as it may hold a password
			problems = append(problems, fmt.Errorf("word %d of DEBUGINFOD_URLS is not an http, https or file URL", i+1))
		case policy != noPolicy:
			problems = append(problems, fmt.Errorf("%s is not asked: DEBUGINFOD_URLS puts it under %s, and corewalk can't check IMA signatures", serverName(server), policy))
		case !slices.ContainsFunc(servers, func(known *url.URL) bool { return known.String() == server.String() }):
			servers = append(servers, server)
		}
	}
	return servers, problems
}

func parseServer(word string) (*url.URL, bool) {
	if !strings.Contains(word, "://") && !strings.HasPrefix(word, "file:/") {
		word = "http://" + word // as curl, and so elfutils, takes it
	}
	server, err := url.Parse(word)
	if err != nil {
		return nil, false
	}
	server.Path, server.RawPath = strings.TrimRight(server.Path, "/"), strings.TrimRight(server.RawPath, "/")
	if server.Scheme == "file" {
		return server, server.Host == "" || server.Host == "localhost"
	}
	return server, (server.Scheme == "http" || server.Scheme == "https") && server.Hostname() != ""
}

// serverName leaves out the user, path and query of a network address, any of which can be a credential.
func serverName(server *url.URL) string {
	if server.Scheme == "file" {
		return "file://" + server.Path
	}
	return server.Scheme + "://" + server.Host
}

func readHeaders(path string) (http.Header, error) {
	if path == "" {
		return http.Header{}, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil { // the path is not shown: it may be a header, set by mistake
		return nil, fmt.Errorf("DEBUGINFOD_HEADERS_FILE can't be read: %w", filemap.WithoutPath(err))
	}
	return parseHeaders(string(data))
}

// headerLine is a field of RFC 9110, section 5.
var headerLine = regexp.MustCompile("^([-!#$%&'*+.^_`|~0-9A-Za-z]+):[ \t]*([^\\x00-\\x08\\x0a-\\x1f\\x7f]+)$")

// parseHeaders never quotes the text in an error, since headers are credentials.
func parseHeaders(text string) (http.Header, error) {
	headers := http.Header{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		field := headerLine.FindStringSubmatch(line)
		if field == nil {
			return nil, fmt.Errorf(`line %d of DEBUGINFOD_HEADERS_FILE is not of the form "Name: value"`, i+1)
		}
		headers.Add(field[1], field[2])
	}
	return headers, nil
}

// cacheFolder returns the cache that gdb and elfutils use too.
func cacheFolder() (string, error) {
	if folder := os.Getenv("DEBUGINFOD_CACHE_PATH"); folder != "" {
		return folder, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: set DEBUGINFOD_CACHE_PATH", err)
	}
	return filepath.Join(cache, "debuginfod_client"), nil
}

// missLifetime reads the cache's control file.
func (c *debuginfodConfig) missLifetime() time.Duration {
	text, _ := os.ReadFile(filepath.Join(c.cache, "cache_miss_s"))
	if seconds, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	return defaultMissLifetime
}
