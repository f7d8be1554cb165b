package java

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

var generatedClass = regexp.MustCompile(`/|\$\$Lambda|^java\.lang\.invoke\.LambdaForm\$\w*MH$|(^|\.)\$Proxy\d+$|\.reflect\.Generated\w+Accessor\d+$`)

// IsGeneratedClass reports whether the JDK has made a class, and its name, for a lambda, a proxy or reflection.
func IsGeneratedClass(name string) bool { return generatedClass.MatchString(name) }

// IsReflectionLoader reports whether a class is that of the loaders which the JDK makes, up to release 21,
// for each method that is often called by reflection.
func IsReflectionLoader(class string) bool {
	return class == "jdk.internal.reflect.DelegatingClassLoader" || class == "sun.reflect.DelegatingClassLoader"
}

// LoaderUse reads what a URLClassLoader, or Tomcat's subclass of it, says of itself. Of any other loader it tells nothing.
func LoaderUse(values *lang.Expander, address mem.Addr) (use model.LoaderUse, _ error) {
	loader, failure := values.Read(model.Reference(model.Ref(address)))
	for _, class := range slices.Backward(loader.Lineage()) {
		switch own := loader.As(class); class.Name {
		case "java.net.URLClassLoader":
			if !own.Has("ucp") || own.Field("ucp").Null() { // it is still being made
				continue
			}
			classPath := own.Field("ucp")
			for _, list := range []string{"path", "searchPath"} {
				if classPath.Has(list) {
					use.Origin = firstPath(classPath.Field(list))
				}
			}
			if classPath.Has("closed") && classPath.Int("closed") != 0 {
				use.State = model.LoaderClosed
			}
		case "org.apache.catalina.loader.WebappClassLoaderBase", "org.apache.catalina.loader.WebappClassLoader":
			readWebappLoader(own, &use)
		}
	}
	use.Application = applicationAt(use.Origin)
	return use, failure()
}

func readWebappLoader(loader lang.Object, use *model.LoaderUse) {
	if loader.Has("localRepositories") {
		use.Origin = firstPath(loader.Field("localRepositories"))
	}
	switch {
	case loader.Has("state") && !loader.Field("state").Null():
		if state := loader.Field("state").Field("name").Name(); strings.HasPrefix(state, "START") {
			use.State = model.LoaderRunning
		} else if state == "STOPPED" || state == "DESTROYED" {
			use.State = model.LoaderStopped
		}
	case !loader.Has("started"): // Tomcat 7 has that in place of a state
	case loader.Int("started") != 0:
		use.State = model.LoaderRunning
	default:
		use.State = model.LoaderStopped
	}
}

// nestedHost matches what the path of a URL such as jar:https://… has besides a path.
var nestedHost = regexp.MustCompile(`^\w+:(//[^/]*)?|\?.*`)

// firstPath reads an ArrayList of URLs. It leaves out their hosts and queries, which can hold passwords.
func firstPath(urls lang.Object) string {
	if urls.Null() || !urls.Has("elementData") || urls.Count("size") == 0 {
		return ""
	}
	if first := urls.Field("elementData").At(0); !first.Null() {
		return nestedHost.ReplaceAllString(first.Field("path").Name(), "")
	}
	return ""
}

// applicationAt names a web application or a jar. A folder of classes mostly has a name that says nothing.
func applicationAt(origin string) string {
	if folder, _, isWeb := strings.Cut(origin, "/WEB-INF/"); isWeb {
		return path.Base(strings.TrimSuffix(strings.TrimRight(folder, "!*"), "/webapp")) // Jetty unpacks a WAR into that
	}
	if file := strings.TrimSuffix(origin, "!/"); strings.HasSuffix(file, ".jar") {
		return path.Base(file)
	}
	return ""
}

// LoaderLeakCause recognises the usual ways in which an application outlives its undeployment, by the names on a path to it.
func LoaderLeakCause(steps []string) model.LeakCause {
	const stopThread = "stop the thread when the application stops"
	running := model.LeakCause{What: "a thread that still runs", Fix: stopThread}
	inherited := model.LeakCause{What: "a thread that began while it ran", Fix: stopThread + ", or start it from shared code"}
	causes := map[string]model.LeakCause{
		"java.lang.ThreadLocal$ThreadLocalMap$Entry.value": {What: "a ThreadLocal", Fix: "call the ThreadLocal's remove() before the thread goes back to its pool"},
		"java.lang.Thread.target":                          running,
		"java.lang.Thread$FieldHolder.task":                running,
		"java.lang.Thread.contextClassLoader":              {What: "a thread's context class loader", Fix: stopThread + ", or give it another context class loader"},
		"java.lang.Thread.inheritedAccessControlContext":   inherited,
		"java.util.TimerThread.queue":                      {What: "a Timer's task", Fix: "cancel the Timer when the application stops"},
		"static java.lang.ApplicationShutdownHooks.hooks":  {What: "a shutdown hook", Fix: "call Runtime.removeShutdownHook when the application stops"},
		"static java.sql.DriverManager.registeredDrivers":  {What: "a JDBC driver that is still registered", Fix: "call DriverManager.deregisterDriver when the application stops"},
		"static sun.security.jca.Providers.providerList":   {What: "a security provider", Fix: "call Security.removeProvider when the application stops"},
		"com.sun.jmx.mbeanserver.NamedObject.object":       {What: "an MBean that is still registered", Fix: "unregister the MBean when the application stops"},
	}
	// The cause is the first of them: a shutdown hook has a context class loader too.
	for _, step := range steps {
		if cause, known := causes[step]; known {
			return cause
		}
	}
	if len(steps) == 1 && (strings.HasPrefix(steps[0], "the code of ") || strings.HasPrefix(steps[0], "thread ")) {
		return running
	}
	return model.LeakCause{}
}
