// Package installed knows the running plugin's name and version. An index may
// list a plugin under another name, and printed commands must then use that.
package installed

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
)

// The plugins' usual names.
const (
	Fix        = "fix"
	WhyEvicted = "why-evicted"
)

// release is set by the linker.
var release string

var build = sync.OnceValue(func() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
})

// Version is the release, or else what Go knows of the build.
func Version() string { return cmp.Or(release, strings.Trim(build().Main.Version, "()"), "devel") }

var pluginFile = regexp.MustCompile(`^kubectl-(\w+)(?i:\.exe)?$`)

// nameOf undoes kubectl's mapping of a command to a file.
func nameOf(file string) string {
	if match := pluginFile.FindStringSubmatch(file); match != nil {
		return strings.ReplaceAll(match[1], "_", "-")
	}
	return ""
}

// Name is what follows "kubectl" to run the plugin with this usual name. Any other word is returned as it is.
func Name(usual string) string {
	if nameOf(path.Base(build().Path)) != usual {
		return usual
	}
	return cmp.Or(nameOf(filepath.Base(os.Args[0])), usual)
}

var usualCommand = regexp.MustCompile(`\bkubectl (` + Fix + `|` + WhyEvicted + `)\b`)

// Follow puts the installed name into the commands in a text.
func Follow(text string) string {
	return usualCommand.ReplaceAllStringFunc(text, func(command string) string { return "kubectl " + Name(strings.TrimPrefix(command, "kubectl ")) })
}
