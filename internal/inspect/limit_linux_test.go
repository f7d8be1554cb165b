package inspect

import (
	"bytes"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/process/pack"
	"corewalk/internal/source/proc"
	"corewalk/internal/testbed"
)

func TestPackKeepsTheContainersLimit(t *testing.T) {
	p, err := live.Open(testbed.Native(t).Start(t, testbed.Scenario{Dir: "c/hello"}).Pid, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p.Footprint.Take(false).Cgroup = &model.Cgroup{Limit: 512 << 20, Used: 510 << 20, Cache: 10 << 20}
	running := &Target{source: proc.New(p, nil)}
	defer p.Close()
	var packed bytes.Buffer
	if answer, err := running.Pack(t.Context(), &packed, "pack", false); err != nil || len(answer.Gaps) > 0 {
		t.Fatal(answer, err)
	}
	unpacked, err := pack.Open(packed.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range []*Target{running, {source: proc.New(unpacked, nil)}} {
		triage, err := target.Triage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasPrefix(triage.Verdict.Summary, "the container uses 500 MB of its 512 MB") || triage.Findings[0].Kind != model.FindingNearMemoryLimit {
			t.Errorf("%s: verdict %+v", triage.Target.Kind, triage.Verdict)
		}
	}
}
