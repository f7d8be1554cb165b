// Package page prints one self-contained HTML page. The template holds what reads well without
// scripts; the scripts in assets draw the rest from data in the page, and never parse it as markup.
package page

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

//go:embed assets
var assets embed.FS

// content is what the template reads.
type content struct {
	*report.Page
	Overview digest.Overview
	Links    verdictLinks
	// IsLog leaves out what a crash log can't fill: locks, and a graph of one stack.
	IsLog bool
	// IsDump is for a heap dump, whose verdict says by itself whether a suspect is to blame.
	IsDump  bool
	Version string
	Policy  string
	Style   template.CSS
	Script  template.JS
	Data    data
}

// data is what the scripts read.
type data struct {
	*threadData
	Culprits   []titledStack `json:"culprits"`
	Likely     []titledStack `json:"likely"`
	LockGraphs []lockGraph   `json:"lockGraphs"`
	Heap       *heapData     `json:"heap"`
	Explorer   *Explorer     `json:"explorer,omitempty"`
}

// Write prints the page. The version is corewalk's own.
func Write(out io.Writer, page *report.Page, version string) error {
	_, err := write(out, page, version, nil)
	return err
}

// write returns the page's content security policy. The explorer may be nil.
func write(out io.Writer, page *report.Page, version string, explorer *Explorer) (policy string, _ error) {
	layout, err := template.New("page.html").Funcs(templateFuncs()).ParseFS(assets, "assets/*.html", "assets/explorer/*.html")
	if err != nil {
		return "", err
	}
	style, script, requests := concatAssets("assets/*.css"), concatAssets("assets/*.js"), ""
	if explorer != nil {
		style, script = style+concatAssets("assets/explorer/*.css"), script+concatAssets("assets/explorer/*.js")
		requests = "; connect-src 'self'; form-action 'none'"
	}
	// The browser itself then refuses any other request, and any script but ours.
	policy = fmt.Sprintf("default-src 'none'; img-src data:; base-uri 'none'; style-src '%s'; script-src '%s'%s", hash(style), hash(script), requests)
	threads, overview := newThreadData(page), digest.OverviewOf(page.Triage)
	w := bufio.NewWriterSize(out, 64<<10)
	err = layout.Execute(w, content{
		Page: page, Overview: overview, IsLog: page.Triage.Target.Kind == model.TargetLog, IsDump: page.Triage.Target.Kind == model.TargetHPROF,
		Links: threads.verdictLinks(page.Triage, overview), Version: version, Style: template.CSS(style), Script: template.JS(script),
		Policy: policy,
		Data: data{
			threadData: threads, LockGraphs: newLockGraphs(page, threads), Heap: newHeapData(page), Explorer: explorer,
			Culprits: report.Each(overview.Culprits, threads.titledStack), Likely: report.Each(overview.Likely, threads.titledStack),
		},
	})
	if err != nil {
		return "", err
	}
	return policy, w.Flush()
}

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"visible": text.Escape,
		"lines": func(s string) []string {
			return strings.Split(strings.TrimSpace(strings.ReplaceAll(s, "\r\n", "\n")), "\n")
		},
		"findings":     digest.Findings,
		"headline":     digest.Headline,
		"fault":        digest.Fault,
		"processFacts": digest.ProcessFacts,
		"programFacts": digest.ProgramFacts,
		"pauses":       digest.Pauses,
		"steps":        digest.Steps,
		"symbols":      digest.Symbols,
		"loggedBuild":  digest.LoggedBuild,
		"logLimits":    digest.LogLimits,
		"counted":      digest.Counted[int],
	}
}

// concatAssets returns the embedded files that match a pattern, in the order of their names.
func concatAssets(pattern string) string {
	var joined strings.Builder
	names, _ := fs.Glob(assets, pattern) // neither can fail for a constant pattern and embedded files
	for _, name := range names {
		file, _ := assets.ReadFile(name)
		joined.Write(file)
	}
	// A browser hashes the text after it has turned the line ends of a Windows checkout into plain ones.
	return strings.ReplaceAll(joined.String(), "\r\n", "\n")
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
