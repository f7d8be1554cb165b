package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"corewalk/internal/outfile"
	"corewalk/internal/report"
)

// Artifact is a kind of file that a debuginfod server has for a build id.
type Artifact string

// The artifacts, as the protocol spells them.
const (
	Executable Artifact = "executable"
	DebugInfo  Artifact = "debuginfo"
)

const (
	// defaultStall is how long a server may send nothing, unless DEBUGINFOD_TIMEOUT says otherwise.
	defaultStall = 30 * time.Second
	// missLifetime is how long an empty file in the cache stands for "no server has it", as in elfutils.
	missLifetime = 10 * time.Minute
	maxDownload  = 8 << 30
)

var errNotOnServer = errors.New("not on the server")

// debuginfod downloads files by build id, into the cache that gdb and elfutils use too.
type debuginfod struct {
	stall    time.Duration
	progress report.Progress

	mutex sync.Mutex
	// servers loses each one that fails, so that a dead server costs one timeout in all.
	servers []string
}

// newDebuginfod returns nil unless the user has named servers.
func newDebuginfod(progress report.Progress) *debuginfod {
	d := &debuginfod{stall: defaultStall, progress: progress}
	for server := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if strings.Contains(server, "://") { // elfutils also takes words such as ima:enforcing
			d.servers = append(d.servers, strings.TrimRight(server, "/"))
		}
	}
	if seconds, _ := strconv.Atoi(os.Getenv("DEBUGINFOD_TIMEOUT")); seconds > 0 {
		d.stall = time.Duration(seconds) * time.Second
	}
	if len(d.servers) == 0 {
		return nil
	}
	return d
}

func cachePath(buildID []byte, artifact Artifact) (string, error) {
	folder := os.Getenv("DEBUGINFOD_CACHE_PATH")
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w: set DEBUGINFOD_CACHE_PATH", err)
		}
		folder = filepath.Join(cache, "debuginfod_client")
	}
	return filepath.Join(folder, fmt.Sprintf("%x", buildID), string(artifact)), nil
}

// fetch returns the path of an artifact in the cache, after downloading it if need be.
func (d *debuginfod) fetch(buildID []byte, artifact Artifact) (string, error) {
	path, err := cachePath(buildID, artifact)
	if err != nil {
		return "", err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return path, nil
	} else if err == nil && time.Since(info.ModTime()) < missLifetime {
		return "", errNotOnServer
	}
	if len(d.servers) == 0 {
		return "", errors.New("no server answers")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	failure := errNotOnServer
	for _, server := range slices.Clone(d.servers) {
		err := d.download(fmt.Sprintf("%s/buildid/%x/%s", server, buildID, artifact), path)
		if err == nil {
			return path, nil
		}
		if !errors.Is(err, errNotOnServer) {
			failure, d.servers = err, slices.DeleteFunc(d.servers, func(s string) bool { return s == server })
		}
	}
	if errors.Is(failure, errNotOnServer) {
		_ = outfile.Write(context.Background(), path, true, func(*os.File) error { return nil })
	}
	return "", failure
}

func (d *debuginfod) download(url, path string) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	watchdog := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("no data for %v", d.stall)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return errNotOnServer
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return outfile.Write(context.Background(), path, true, func(file *os.File) error {
		for done := int64(0); done < maxDownload; {
			n, err := io.CopyN(file, response.Body, 1<<16)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			done += n
			watchdog.Reset(d.stall)
			d.progress.Update("downloading symbols", done, response.ContentLength)
		}
		return errors.New("the file is larger than 8 GiB")
	})
}
