//go:build linux

package servertest

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// An outage is a way to break a server, and what triage must say of it.
type outage struct {
	name string
	// stage returns once the server is in the state. If there is a cure, the same server goes on to the next outage.
	stage func(*testing.T, *server)
	cure  string
	// thorough leaves it to make test-all.
	thorough bool
	// needsWatching is set where a healthy server looks the same for an instant. A file then need only show this call.
	needsWatching string

	// kind is that of the first finding, or else of the verdict.
	kind string
	// headline has words of the first line, and evidence those of the lines under it.
	headline, evidence []string
}

// at returns such as "Orders.place (Orders.java:31)", for the line that has the marker.
func at(t *testing.T, method, marker string) string {
	class, _, _ := strings.Cut(method, ".")
	return fmt.Sprintf("%s (%s.java:%d)", method, class, sources().Line(t, marker))
}

// fillHeap sends requests until the server has run out of memory.
func fillHeap(request string) func(*testing.T, *server) {
	return func(t *testing.T, s *server) {
		s.do(t, "load 2 "+request)
		s.WaitFor(t, "ran out of 42")
	}
}

func tomcatOutages(t *testing.T) []outage {
	leak := func(clients, waiting int) func(*testing.T, *server) {
		return func(t *testing.T, s *server) {
			s.do(t, "send 4 refund", "finish", fmt.Sprintf("send %d order", clients))
			s.await(t, waiting, "Orders.place", "ConcurrentBag.borrow", "TIMED_WAITING")
		}
	}
	borrow := "HikariPool.getConnection, from " + at(t, "Orders.place", "borrow")
	return []outage{{
		name: "remote-call-without-timeout", cure: "release-remote",
		stage: func(t *testing.T, s *server) {
			s.do(t, "hold-remote", "send 30 pay")
			s.await(t, 16, "Payments.charge", "HttpClient.parseHTTPHeader")
		},
		kind: "pool_exhausted", headline: []string{"all 16", "exec-*", "reply"}, evidence: []string{at(t, "Payments.charge", "charge")},
	}, {
		name: "database-stops-answering", cure: "release-database",
		stage: func(t *testing.T, s *server) {
			s.do(t, "hold-database", "send 30 order")
			s.await(t, 4, "Orders.place", "executeQuery", "Transfer.readInt")
			s.await(t, 12, "Orders.place", "ConcurrentBag.borrow", "TIMED_WAITING")
		},
		kind: "pool_exhausted", headline: []string{"16", "exec-*"},
		evidence: []string{borrow, "executeQuery, from " + at(t, "Orders.place", "query")},
	}, {
		name: "leaked-connections", stage: leak(30, 16),
		kind: "pool_exhausted", headline: []string{"all 16", "exec-*", "connection"}, evidence: []string{borrow},
	}, {
		name: "leaked-connections-below-thread-limit", stage: leak(12, 12), thorough: true,
		kind: "pool_exhausted", headline: []string{"12", "exec-*", "connection"}, evidence: []string{borrow},
	}, {
		name: "heap-fills", stage: fillHeap("browse"), thorough: true,
		kind: "heap_full", headline: []string{"heap"}, evidence: []string{"heap leaks"},
	}, {
		name: "shutdown-hook-hangs", thorough: true,
		stage: func(t *testing.T, s *server) {
			s.do(t, "hold-remote")
			s.Signal(t, syscall.SIGTERM)
			s.await(t, 1, "Payments.settle", "HttpClient.parseHTTPHeader")
			s.await(t, 1, "ApplicationShutdownHooks.runHooks", "WAITING")
		},
		kind: "exiting", headline: []string{"settle-payments"}, evidence: []string{at(t, "Payments.settle", "settle")},
	}}
}

func jettyOutages(t *testing.T) []outage {
	// Of the pool's 16 threads one accepts, one selects, and one may be kept in reserve.
	const workers = 13
	return []outage{{
		name: "slow-synchronized-logger", cure: "release-remote",
		stage: func(t *testing.T, s *server) {
			s.do(t, "hold-remote", "send 1 delete")
			s.await(t, 1, "Audit.write", "HttpClient.parseHTTPHeader")
			s.do(t, "send 30 view")
			s.await(t, workers-1, "Audit.write", "BLOCKED")
		},
		kind: "lock_contended", headline: []string{"Audit"}, evidence: []string{at(t, "Remote.call", "remote")},
	}, {
		name: "tasks-wait-for-their-own-pool",
		stage: func(t *testing.T, s *server) {
			s.do(t, "hold-remote", "send 8 page")
			s.await(t, 4, "Pages.render", "Remote.call")
			s.await(t, 8, "Pages.page", "FutureTask.get", "WAITING")
			s.do(t, "release-remote")
			s.await(t, 4, "Pages.render", "FutureTask.get", "WAITING")
		},
		kind: "pool_starved", headline: []string{"4", "render-*"}, evidence: []string{at(t, "Pages.render", "subtask")},
	}, {
		name: "permit-never-released", thorough: true,
		stage: func(t *testing.T, s *server) {
			s.do(t, "send 3 export-nothing", "finish", "send 30 export")
			s.await(t, workers, "Exports.export", "Semaphore.acquire", "WAITING")
		},
		kind: "pool_exhausted", headline: []string{"qtp", "permit"}, evidence: []string{"Semaphore.acquire, from " + at(t, "Exports.export", "permit")},
	}, {
		name: "deadlock-through-read-lock", thorough: true,
		stage: func(t *testing.T, s *server) {
			s.do(t, "hold-remote", "send 1 quote")
			s.await(t, 1, "Prices.quote", "Remote.call")
			s.do(t, "send 1 restock")
			s.await(t, 1, "Prices.restock", "WAITING")
			s.do(t, "release-remote", "send 8 price")
			s.await(t, 1, "Prices.quote", "BLOCKED")
			s.await(t, 8, "Prices.price", "WAITING")
		},
		kind: "deadlock", headline: []string{"Deadlock", "qtp"}, evidence: []string{"Prices.table", "Prices.stock"},
	}, {
		name: "request-spins", thorough: true, needsWatching: "running in Search.count",
		stage: func(t *testing.T, s *server) {
			s.do(t, "send 1 search-nothing")
			s.await(t, 1, "Search.count")
		},
		kind: "spinning", headline: []string{"qtp"}, evidence: []string{"Search.count"},
	}}
}

func zooKeeperOutages(t *testing.T) []outage {
	return []outage{{
		name: "log-on-a-disk-that-blocks", thorough: true, needsWatching: "FileTxnLog.append",
		stage: func(t *testing.T, s *server) {
			// The first transaction opens this file, and the opening of a FIFO waits for a reader.
			if err := syscall.Mkfifo(filepath.Join(s.Dir, "data/version-2/log.1"), 0o600); err != nil {
				t.Fatal(err)
			}
			s.do(t, "send 20 set")
			for range 20 {
				s.WaitFor(t, "Adding session")
			}
			s.await(t, 1, "FileTxnLog.append", "FileOutputStream.open")
		},
		kind: "pool_exhausted", headline: []string{"SyncThread"}, evidence: []string{"FileTxnLog.append"},
	}, {
		name: "processor-behind-a-lock", cure: "release-remote", needsWatching: "teams.Teams.refresh",
		stage: func(t *testing.T, s *server) {
			s.do(t, "load 20 set", "answered 100", "hold-remote")
			s.await(t, 1, "PrepRequestProcessor.run", "Teams.matches", "BLOCKED")
			s.await(t, 1, "Teams.refresh", "HttpClient.parseHTTPHeader")
		},
		kind: "lock_contended", headline: []string{"team-refresh"}, evidence: []string{at(t, "Teams.refresh", "refresh")},
	}, {
		name: "heap-filled-by-znodes", stage: fillHeap("create"), thorough: true,
		kind: "heap_full", headline: []string{"heap"}, evidence: []string{"heap leaks"},
	}}
}

func TestOutages(t *testing.T) {
	for _, each := range []struct {
		product
		outages []outage
	}{{tomcat(), tomcatOutages(t)}, {jetty(), jettyOutages(t)}, {zooKeeper(), zooKeeperOutages(t)}} {
		t.Run(each.name, func(group *testing.T) {
			group.Parallel()
			var s *server
			for _, o := range each.outages {
				if o.thorough && !testbed.Thorough() {
					continue
				}
				group.Run(o.name, func(t *testing.T) {
					if s == nil {
						s = start(outliving{t, group}, each.product)
					}
					cured := false
					defer func() {
						if !cured {
							s.stop()
							s = nil
						}
					}()
					o.stage(t, s)
					o.check(t, s)
					if o.cure != "" {
						s.do(t, o.cure, "finish")
						cured = true
					}
				})
			}
		})
	}
}

// outliving is a test whose processes last until its parent ends.
type outliving struct {
	testing.TB
	parent testing.TB
}

func (o outliving) Cleanup(f func()) { o.parent.Cleanup(f) }

func (o outage) check(t *testing.T, s *server) {
	t.Run("live", func(t *testing.T) { o.checkTriage(t, s.pid()) })
	core, checkFile := s.capture(t, o.name), o.checkTriage
	if o.needsWatching != "" {
		checkFile = o.checkStacks
	}
	t.Run("core", func(t *testing.T) { checkFile(t, core) })
	t.Run("pack", func(t *testing.T) { checkFile(t, testbed.Pack(t, core)) })
}

func (o outage) checkStacks(t *testing.T, target string) {
	result := testbed.Run(t, "triage", target)
	t.Log("\n" + result.Stdout)
	if result.ExitCode != 0 || !strings.Contains(result.Stdout, o.needsWatching) {
		t.Errorf("exit code %d; want 0, and %s in the answer", result.ExitCode, o.needsWatching)
	}
}

func (o outage) checkTriage(t *testing.T, target string) {
	text := testbed.Run(t, "triage", target).Stdout
	t.Log("\n" + text)
	triage := testbed.JSON[report.Triage](t, "triage", target)
	kind := string(triage.Verdict.Kind)
	if triage.Verdict.Kind != model.VerdictDeadlock && len(triage.Findings) > 0 {
		kind = string(triage.Findings[0].Kind)
	}
	if kind != o.kind || len(triage.Gaps) > 0 {
		t.Errorf("got %s with the gaps %v, want %s and none", kind, triage.Gaps, o.kind)
	}
	// The answer follows the heading, and ends where the first stack begins.
	_, answer, _ := strings.Cut(text, "\n\n")
	answer, _, _ = strings.Cut(answer, "\n\n\"")
	headline, _, _ := strings.Cut(answer, "\n")
	for _, want := range o.headline {
		if !strings.Contains(headline, want) {
			t.Errorf("the first line lacks %q: %s", want, headline)
		}
	}
	for _, want := range o.evidence {
		if !strings.Contains(answer, want) {
			t.Errorf("the evidence lacks %q", want)
		}
	}
}
