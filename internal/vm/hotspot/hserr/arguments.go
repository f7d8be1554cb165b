package hserr

import "slices"

// The JVM prints options and arguments as they are, so that one with a line break can look like any line of a log.

// withoutCommandLine drops the further lines of the summary's command line, which would be found before the true ones.
func withoutCommandLine(log lines) lines {
	head := log[:min(len(log), mostHeaderLines)]
	start := slices.IndexFunc(head, func(line string) bool { return hasWords(line, "Command Line:") }) + 1
	if start == 0 {
		return log
	}
	end := start
	for i := start; i < len(log) && !hasWords(log[i], "--------------- T H R E A D"); i++ {
		if hasWords(log[i], "Host:") {
			end = i
		}
	}
	return slices.Delete(log, start, end)
}

// only returns the rest of the line that begins with a label, and whether no other does.
func (ls lines) only(label string) (rest string, sure bool) {
	rest, following, _ := ls.find(label)
	_, _, repeated := following.find(label)
	return rest, !repeated
}

// arguments returns the lines from that section on, or none if the log does not show where it begins.
func (l *Log) arguments() lines {
	section := l.lines.after("VM Arguments:")
	if _, _, repeated := section.find("VM Arguments:"); repeated {
		return nil
	}
	return section
}

// options returns the first line of the JVM's options. Only "jvm_flags" may come before it.
func (l *Log) options() string {
	section := l.arguments()
	if len(section) > 0 && hasWords(section[0], "jvm_flags:") {
		section = section[1:]
	}
	return section[:min(len(section), 1)].value("jvm_args:")
}

// command returns the main class with its arguments, and the class path, or nothing if either is in doubt.
func (l *Log) command() (command, classPath string) {
	section := l.arguments()
	command, sureOfCommand := section.only("java_command:")
	classPath, sureOfPath := section.only("java_class_path (initial):")
	if !sureOfCommand || !sureOfPath || command == "<unknown>" {
		return "", ""
	}
	return squeezed(command), squeezed(classPath)
}
