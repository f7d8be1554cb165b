package prompt_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/testbed"
)

const patience = 2 * time.Minute

// screen is the user's side of a pseudo-terminal on which corewalk runs.
type screen struct {
	t      *testing.T
	master *os.File
	device string
	cmd    *exec.Cmd
	unseen string
}

func onTerminal(t *testing.T, args ...string) *screen {
	t.Helper()
	user, device := testbed.Terminal(t)
	defer device.Close()

	s := &screen{t: t, master: user, device: device.Name(), cmd: exec.CommandContext(t.Context(), testbed.Corewalk(t), args...)}
	s.cmd.Env = append(testbed.CorewalkEnv(), "NO_COLOR=1")
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = device, device, device
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return s
}

// press types some keys, and waits for some texts to appear.
func (s *screen) press(keys string, texts ...string) {
	s.t.Helper()
	if _, err := s.master.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
	_ = s.master.SetReadDeadline(time.Now().Add(patience))
	for _, text := range texts {
		for buffer := make([]byte, 4096); !strings.Contains(s.unseen, text); {
			n, err := s.master.Read(buffer)
			if err != nil {
				s.t.Fatalf("after %q, no %q (%v) in:\n%s", keys, text, err, s.unseen)
			}
			s.unseen += string(buffer[:n])
		}
		_, s.unseen, _ = strings.Cut(s.unseen, text)
	}
}

// awaitRead waits until corewalk has read the lines that the terminal has echoed.
func (s *screen) awaitRead() {
	s.t.Helper()
	device, err := os.OpenFile(s.device, os.O_RDONLY|unix.O_NOCTTY, 0)
	if err != nil {
		s.t.Fatal(err)
	}
	defer device.Close()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		unread, err := unix.IoctlGetInt(int(device.Fd()), unix.TIOCINQ)
		if err != nil || time.Now().After(deadline) {
			s.t.Fatalf("%d bytes are unread (%v)", unread, err)
		}
		if unread == 0 {
			return
		}
	}
}

func TestTerminal(t *testing.T) {
	const prompt, up, controlC, controlD = "(corewalk) ", "\x1b[A", "\x03", "\x04"
	s := onTerminal(t, "debug", program(t), "serve")
	s.press("", prompt)
	s.press("nonsense"+controlC+"tbr\tShop.Ser\t\r", "Breakpoint 1 at Acme.Shop.Serve()", prompt)
	s.press("r\r", "Breakpoint 1 hit", prompt)
	s.press("n\r", `Console.WriteLine("READY")`, prompt)
	s.press("\r", "for (int tick", prompt) // an empty line repeats
	s.press("n\r", "Thread.Sleep", prompt)
	s.press("p ti\t\r", "int tick = 0", prompt)
	s.press(up+" + 5\r", "tick + 5 = 5", prompt)

	// What the program does not read comes back as a command.
	s.press("c\r", "tick 2")
	s.press("p 6 * 7\r", "p 6 * 7\r\n")
	s.awaitRead() // Ctrl-C makes the terminal drop what is unread
	s.press(controlC, "Paused in thread", "6 * 7 = 42", prompt)

	s.press("run echo\r", "run echo\r\n")
	s.press("", "Starting")
	s.press("good day\r", "heard good day", "exited with code 3", prompt)
	s.press(controlD)
	if err := s.cmd.Wait(); err != nil {
		t.Error(err)
	}
}
