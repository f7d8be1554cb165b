package adapter_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"corewalk/internal/debugger/adapter"
	"corewalk/internal/process"
	"corewalk/internal/source"
)

func framed(message string) string {
	return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(message), message)
}

func request(command, arguments string) string {
	return framed(fmt.Sprintf(`{"seq": 7, "type": "request", "command": %q, "arguments": %s}`, command, arguments))
}

func noTargets(string, process.Options) (source.Spec, error) {
	return source.Spec{}, errors.New("no such target")
}

func TestAWrongRequestIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	for input, want := range map[string]string{
		request("restartFrame", `{}`):                      "does not support restartFrame",
		request("threads", `null`):                         "nothing has been launched",
		request("launch", `{}`):                            `needs "program"`,
		request("launch", `{"program": "absent.exe"}`):     "no such file",
		request("launch", `{"program": "a", "args": "b"}`): `"args" can't be this string`,
		request("attach", `{}`):                            "attach needs either",
		request("attach", `{"port": 1, "target": "core"}`): "attach needs either",
		request("attach", `{"port": 70000}`):               "is no port",
		request("attach", `{"target": "absent"}`):          "no such target",
		request("initialize", `[1]`):                       "the arguments are wrong",
	} {
		var output bytes.Buffer
		must(t, adapter.Serve(t.Context(), strings.NewReader(input+request("disconnect", `{}`)), &output, noTargets))
		answers := bufio.NewReader(&output)
		first, err := dap.ReadProtocolMessage(answers)
		must(t, err)
		if failure, ok := first.(*dap.ErrorResponse); !ok || failure.RequestSeq != 7 || !strings.Contains(failure.Message, want) {
			t.Errorf("%q: got %+v, want a failure with %q", input, first, want)
		}
		if second, err := dap.ReadProtocolMessage(answers); err != nil || !second.(dap.ResponseMessage).GetResponse().Success {
			t.Errorf("%q: then disconnect gives %+v, %v", input, second, err)
		}
	}
}

func TestNonsenseEndsTheSession(t *testing.T) {
	for _, input := range []string{"hello\n", "Content-Length: 99999999999\r\n\r\n", "Content-Length: 10\r\n\r\n{", framed("{]")} {
		if err := adapter.Serve(t.Context(), strings.NewReader(input), io.Discard, noTargets); err == nil || !strings.Contains(err.Error(), "Debug Adapter Protocol") {
			t.Errorf("%q gives %v", input, err)
		}
	}
}
