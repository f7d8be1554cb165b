//go:build linux

package servertest

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// Store returns a heap dump and a core of the Tomcat that testdata/java/store describes. It is "leaky" or "healthy".
func Store(t *testing.T, jdk *testbed.Runtime, health string) *testbed.Dump {
	t.Helper()
	install(t)
	jars := tomcatJars()
	isolate, _ := ownNetwork(t)
	return jdk.Dump(t, testbed.Scenario{
		Dir: "java/store", CompilerFlags: []string{"-proc:none", "-cp", classPath(jars...)}, Script: ". ./package.sh", NoThreadDump: true,
		Command: slices.Concat(isolate, []string{
			jdk.Bin("java"), "-Xmx96m", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-XX:CompressedClassSpaceSize=32m", "-XX:ReservedCodeCacheSize=32m",
			"-Djava.net.preferIPv4Stack=true", "-cp", classPath(slices.Concat([]string{"host.jar"}, jars)...), "com.example.host.Host", health,
		}),
	})
}

// MonoShop returns a core of testdata/csharp/monoshop.
func MonoShop(t *testing.T, health string) *testbed.Core {
	t.Helper()
	return testbed.Mono(t, "6.8").Idle(t, monoShop(health))
}

func monoShop(health string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/monoshop", Args: []string{health}, NoThreadDump: true}
}

func classPath(jars ...string) string {
	paths := slices.Clone(jars)
	for i, name := range paths {
		if !strings.Contains(name, ".") {
			paths[i] = "/usr/share/java/" + name + ".jar"
		}
	}
	return strings.Join(paths, ":")
}

func install(t testing.TB) {
	for debianPackage, jar := range map[string]string{
		"libtomcat9-java": "tomcat9-catalina", "libhikaricp-java": "HikariCP", "libh2-java": "h2", "libjetty9-java": "jetty9-server",
		"libzookeeper-java": "zookeeper", "libslf4j-java": "slf4j-simple",
	} {
		testbed.Tool(t, debianPackage, classPath(jar))
	}
}

// ownNetwork returns the words that run a command in a new network that has only loopback, and those that enter one.
func ownNetwork(t testing.TB) (isolate, enter []string) {
	isolate = []string{testbed.Tool(t, "util-linux", "unshare"), "--net"}
	enter = []string{testbed.Tool(t, "util-linux", "nsenter"), "--net"}
	if os.Getuid() != 0 {
		isolate = append(isolate, "--map-current-user", "--keep-caps")
		enter = append(enter, "--user", "--preserve-credentials")
	}
	if result := tryCommand(t, append(isolate, "true")); result != "" {
		testbed.Skip(t, "network namespace", result)
	}
	return append(isolate, "/bin/sh", "-ec", `"$0" link set lo up; exec "$@"`, testbed.Tool(t, "iproute2", "/bin/ip")), enter
}

// tryCommand returns why a command failed, or nothing.
func tryCommand(t testing.TB, command []string) string {
	if output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		return err.Error() + ": " + string(output)
	}
	return ""
}

func tomcatJars() []string {
	return []string{
		"tomcat9-catalina", "tomcat9-coyote", "tomcat9-util", "tomcat9-util-scan", "tomcat9-api", "tomcat9-juli",
		"tomcat9-jni", "tomcat9-servlet-api", "tomcat9-annotations-api", "tomcat9-jaspic-api",
	}
}
