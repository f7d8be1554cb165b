package soft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"corewalk/internal/cil"
	"corewalk/internal/guard"
)

// Program says what to launch.
type Program struct {
	// Path is that of the assembly, relative to Dir.
	Path string
	Args []string
	Dir  string
	// Env is the whole environment, or nil for corewalk's own.
	Env []string
	// Runtime is the Mono to run it, by default the one on PATH.
	Runtime     string
	RuntimeArgs []string

	Stdin          *os.File
	Stdout, Stderr io.Writer
}

// AbsolutePath returns where the assembly is.
func (p *Program) AbsolutePath() string {
	path := p.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (p *Program) catalog() (*catalog, error) {
	c, err := openCatalog(p.AbsolutePath())
	switch {
	case errors.Is(err, cil.ErrNotAssembly):
		return nil, fmt.Errorf("%s: %w; give the .exe that Mono runs", p.Path, err)
	case err != nil:
		return nil, fmt.Errorf("can't debug %s: %w", p.Path, err)
	case c.image.EntryPoint.IsNull():
		return nil, fmt.Errorf("%s is a library; give the program that uses it", p.Path)
	}
	return c, nil
}

// child is a launched Mono.
type child struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// start runs Mono, and has it call back. So the only debug port is ours, which is on loopback, and
// is closed after one connection.
func (p *Program) start(ctx context.Context, patience time.Duration) (*child, net.Conn, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	agent := "--debugger-agent=transport=dt_socket,address=" + listener.Addr().String()
	c, err := p.spawn(slices.Concat([]string{"--debug", agent}, p.RuntimeArgs, []string{p.AbsolutePath()}, p.Args))
	if err != nil {
		return nil, nil, err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, patience)
	defer stopWaiting()
	guard.Go(func() {
		select {
		case <-waiting.Done():
		case <-c.exited:
		}
		_ = listener.Close()
	})
	peer, err := listener.Accept()
	if err == nil {
		return c, peer, nil
	}
	select {
	case <-c.exited:
		err = fmt.Errorf("%s ended (%v) before its debugger agent called", c.cmd.Path, c.cmd.ProcessState)
	default:
		err = cmp.Or(ctx.Err(), fmt.Errorf("no debugger agent called within %v: is %s a Mono?", patience, c.cmd.Path))
	}
	c.kill()
	return nil, nil, err
}

func (p *Program) spawn(args []string) (*child, error) {
	mono, err := exec.LookPath(cmp.Or(p.Runtime, "mono"))
	if err == nil {
		mono, err = filepath.Abs(mono)
	}
	if err != nil {
		return nil, fmt.Errorf("can't find Mono: %w", err)
	}
	if info, err := os.Stat(cmp.Or(p.Dir, ".")); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working folder %s does not exist", p.Dir)
	}
	cmd := exec.CommandContext(context.Background(), mono, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, p.Env, p.Stdout, p.Stderr
	if p.Stdin != nil {
		cmd.Stdin = p.Stdin
	}
	cmd.SysProcAttr = ownGroup()
	cmd.WaitDelay = 500 * time.Millisecond // its own children may hold its output open
	c := &child{cmd, make(chan struct{})}
	started := make(chan error)
	guard.Go(func() {
		runtime.LockOSThread() // on Linux it dies with the thread that started it
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // ProcessState tells how it ended
			close(c.exited)
		}
	})
	return c, <-started
}

// kill ends Mono with any script that started it, and its children.
func (c *child) kill() {
	select {
	case <-c.exited:
	default:
		killGroup(c.cmd.Process)
		<-c.exited
	}
}

// await waits for a program whose agent has hung up, which is the last thing that it does.
func (c *child) await(patience time.Duration) *End {
	select {
	case <-c.exited:
	case <-time.After(patience):
		c.kill()
		return &End{Err: errors.New("the debugger agent hung up while its program ran on; the program has been ended")}
	}
	if state := c.cmd.ProcessState; !state.Exited() {
		return &End{Err: fmt.Errorf("the program died (%v)", state)}
	}
	return &End{ExitCode: c.cmd.ProcessState.ExitCode()}
}
