package inspect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Modules lists the target's libraries, and what was found of each.
func (t *Target) Modules(ctx context.Context) (*report.Modules, error) {
	modules, loaded, gaps, err := t.source.Modules(ctx)
	return &report.Modules{
		Header: report.NewHeader(gaps), Target: t.info(), Loaded: report.NewLoaded(loaded),
		Modules: report.Each(modules, func(m model.Module) report.Module { return report.Module(m) }),
	}, withFix(err)
}

// RuntimeState returns the runtime's own state. With properties set it adds those, which can hold passwords.
func (t *Target) RuntimeState(ctx context.Context, properties bool) (*report.RuntimeState, error) {
	state, gaps, err := t.source.State(ctx, properties)
	answer := report.NewRuntimeState(state)
	answer.Header, answer.Target = report.NewHeader(gaps), t.info()
	return answer, withFix(err)
}

// Methods lists the compiled methods whose names contain pattern, in any letter case. A * stands for any text.
func (t *Target) Methods(ctx context.Context, pattern string, lines bool) (*report.Methods, error) {
	methods, gaps, err := t.source.Methods(ctx, methodMatcher(pattern), lines)
	slices.SortStableFunc(methods, func(a, b model.Method) int {
		return cmp.Or(strings.Compare(a.Class, b.Class), strings.Compare(a.Function, b.Function),
			strings.Compare(a.Signature, b.Signature), cmp.Compare(a.ID, b.ID))
	})
	return &report.Methods{Header: report.NewHeader(gaps), Target: t.info(), Methods: report.Each(methods, report.NewMethod)}, withFix(err)
}

// namePattern accepts a name however runtimes and their tools join its parts: Shop.pay, Shop::pay or Shop:pay.
func namePattern(pattern string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(pattern), "*"))
	const joint = `[.:/$+]+`
	expression := strings.NewReplacer(`\*`, ".*", "::", joint, ":", joint, `\.`, joint, "/", joint).Replace(quoted)
	return regexp.MustCompile("(?is)" + expression)
}

func methodMatcher(pattern string) func(*model.Method) bool {
	matcher := namePattern(pattern)
	withParameters := strings.Contains(pattern, "(")
	return func(method *model.Method) bool {
		if withParameters {
			return matcher.MatchString(method.Signature)
		}
		return matcher.MatchString(method.Class + "." + method.Function)
	}
}
