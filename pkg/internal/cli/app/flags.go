package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Exactly checks the number of arguments, none of which may be empty.
func Exactly(count int, usage string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != count || slices.Contains(args, "") {
			return errors.New("usage: " + strings.TrimSuffix(command.UseLine(), " [flags]") + usage)
		}
		return nil
	}
}

// CheckNotEmpty refuses a flag that was given with no value: an unset variable must not mean the default.
func CheckNotEmpty(set *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if flag := set.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// CheckNamespace refuses a name that no namespace can have.
func CheckNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a name that a namespace can have", name)
	}
	return nil
}

// ChangedFlags spells out the wanted flags that the user gave, for a printed command.
func ChangedFlags(set *pflag.FlagSet, isWanted func(*pflag.Flag) bool) []string {
	var args []string
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || !isWanted(flag) {
			return
		}
		name, values := "--"+flag.Name, []string{flag.Value.String()}
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand
		}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.NoOptDefVal == "":
				args = append(args, name, value)
			case value == flag.NoOptDefVal:
				args = append(args, name)
			default:
				args = append(args, "--"+flag.Name+"="+value)
			}
		}
	})
	return args
}
