//go:build linux

package servertest

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

var (
	keep       = flag.String("keep", "", "a `folder` in which to keep the captures")
	jdkVersion = flag.String("jdk", "17", "the `release` of the JDK that runs the servers")
)

// A product is a server with an application in it.
type product struct {
	name string
	// classPath has the application's jar, and then the names of Debian's.
	classPath []string
	main      []string
	// ready is what it prints once it takes requests.
	ready string
	// traffic lists the requests of a healthy client.
	traffic string
	// idleLines is the most lines that the threads of the idle server may take in triage.
	idleLines int
}

func tomcat() product {
	return product{
		name: "tomcat", ready: "READY", traffic: "order,pay,order", idleLines: 7,
		classPath: append([]string{"launcher.jar"}, tomcatJars()...),
		// HikariCP would test a connection that has rested, and whether a query or that test hangs would be chance.
		main: []string{"-Dcom.zaxxer.hikari.aliveBypassWindowMs=3600000", "com.example.launcher.Launcher"},
	}
}

func jetty() product {
	return product{
		name: "jetty", ready: "READY", traffic: "export,thumbnail,view,price,search,restock", idleLines: 7,
		classPath: []string{
			"catalog.jar", "jetty9-server", "jetty9-servlet", "jetty9-security", "jetty9-http", "jetty9-io", "jetty9-util",
			"jetty9-util-ajax", "servlet-api",
		},
		main: []string{"org.example.catalog.Catalog"},
	}
}

func zooKeeper() product {
	return product{
		name: "zookeeper", ready: "Using checkIntervalMs", traffic: "set,get,get", idleLines: 12,
		classPath: []string{"teams.jar", "zookeeper", "slf4j-simple"},
		main: []string{
			"-Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.SessionTrackerImpl=debug",
			"org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg",
		},
	}
}

// sources has the applications, and the programs that surround them.
func sources() testbed.Scenario {
	all := slices.Concat([]string{"HikariCP", "h2"}, tomcat().classPath[1:], jetty().classPath[1:], zooKeeper().classPath[1:])
	return testbed.Scenario{Dir: "java/servers", CompilerFlags: []string{"-proc:none", "-cp", classPath(all...)}, Script: ". ./package.sh"}
}

// A server is a running product. Its world is another process, which has its clients, its database and a remote service.
// The two share a network that has only loopback.
type server struct {
	product
	*testbed.Process
	world *testbed.Process
}

func start(t testing.TB, p product) *server {
	t.Helper()
	install(t)
	jdk := testbed.JDK(t, *jdkVersion)
	java := []string{jdk.Bin("java"), "-Xmx64m", "-Djava.net.preferIPv4Stack=true"}
	isolate, enter := ownNetwork(t)

	scenario := sources()
	scenario.Command = slices.Concat(isolate, java, []string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dh2.bindAddress=127.0.0.1",
		"-cp", classPath(".", "h2", "zookeeper", "slf4j-nop"), "stage.World", p.name,
	})
	s := &server{product: p, world: jdk.Start(t, scenario)}

	scenario.NoReady = true
	scenario.Command = slices.Concat(enter, []string{"--target", strconv.Itoa(s.world.Pid)}, java, []string{
		"-XX:+UseG1GC", "-XX:OnOutOfMemoryError=echo ran out of $((6*7))", "-javaagent:console.jar", "-cp", classPath(p.classPath...),
	}, p.main)
	s.Process = jdk.Start(t, scenario)
	s.WaitFor(t, p.ready)
	return s
}

// do has the world obey commands, which World.java lists. No request may have failed so far.
func (s *server) do(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		s.world.Send(t, command)
		if answer := s.world.WaitFor(t, "DONE"); answer != "DONE 0 failed" {
			t.Fatalf("%s: %s\n%s\n%s", command, answer, s.world.Output(), s.Output())
		}
	}
}

// await returns once so many of the server's threads have all the calls on their stacks.
// A thread's state, such as BLOCKED, counts as a call.
func (s *server) await(t *testing.T, threads int, calls ...string) {
	t.Helper()
	s.Send(t, strconv.Itoa(threads)+" "+strings.Join(calls, " "))
	s.WaitFor(t, "DONE")
}

func (s *server) pid() string { return strconv.Itoa(s.Pid) }

// capture returns the path of a core, which lasts as long as the test unless it is to be kept.
func (s *server) capture(t *testing.T, name string) string {
	t.Helper()
	dir := *keep
	if dir == "" {
		dir = t.TempDir()
	}
	path := filepath.Join(dir, s.name+"-"+name+".core")
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.RemoveAll(path)); err != nil {
		t.Fatal(err)
	}
	if result := testbed.Run(t, "capture", s.pid(), "-o", path); result.ExitCode != 0 {
		t.Fatalf("capture: %+v", result)
	}
	return path
}

func (s *server) stop() {
	s.Kill()
	s.world.Kill()
}
