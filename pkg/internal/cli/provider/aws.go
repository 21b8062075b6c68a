package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws/saved"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws/sdk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
)

// AWS reads AWS itself.
type AWS struct {
	flags           *pflag.FlagSet
	isLive          bool
	profile, region string
}

// NewAWS returns the provider with its flags.
func NewAWS() *AWS {
	p := &AWS{flags: NewFlags()}
	p.flags.BoolVar(&p.isLive, "aws", false, "Also read from AWS, with the SDK's usual credentials; nothing is changed there")
	p.flags.StringVar(&p.profile, "aws-profile", "", "The AWS `profile` to use")
	p.flags.StringVar(&p.region, "aws-region", "", "The cluster's AWS `region`")
	return p
}

// Flags implements Provider.
func (p *AWS) Flags() *pflag.FlagSet { return p.flags }

// Provide implements Provider. It connects to nothing yet.
func (p *AWS) Provide(ctx context.Context, order *Order) error {
	if err := app.CheckNotEmpty(p.flags, "aws-profile", "aws-region"); err != nil {
		return err
	}
	if p.region != "" && aws.RegionOf(p.region) != p.region {
		return fmt.Errorf("--aws-region: %q is no region, such as eu-west-1", p.region)
	}
	if planned := order.Planned; planned != nil && (planned.AWS || len(planned.Files) > 0) && !p.isLive && len(order.Files) == 0 {
		return errors.New("the plan was made with evidence from AWS: give --aws or --from again")
	}
	order.Scope.AWS, order.Scope.Files = p.isLive, order.Files
	access := &order.Evidence.AWS
	access.Profile, access.Region = p.profile, p.region
	if !p.isLive {
		return nil
	}
	reader, err := sdk.New(ctx, p.profile, p.region)
	if err != nil {
		return err
	}
	access.Readers = append(access.Readers, reader)
	return nil
}

// savedAWS reads saved output of the AWS CLI.
type savedAWS struct {
	app   *app.App
	flags *pflag.FlagSet
}

func (p *savedAWS) Flags() *pflag.FlagSet { return p.flags }

func (p *savedAWS) Files() FileKind { return FileKind{Name: "saved output of the AWS CLI"} }

func (p *savedAWS) Provide(ctx context.Context, order *Order) error {
	paths := order.Files
	if len(paths) == 0 {
		return nil
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			return fmt.Errorf("%s is empty: the command that wrote it may have failed", path)
		}
	}
	kept, outputs := &saved.Files{}, 0
	reader := &files.Reader{Stdin: p.app.Streams.In}
	reader.Skipped = func(path string) { p.app.Warn("skipped " + path + ": it is empty, or not text") }
	err := reader.EachText(ctx, paths, func(name string, content io.Reader) error {
		count, err := kept.Read(name, content)
		isInFolder := !slices.Contains(paths, name) && name != "standard input"
		if isInFolder && errors.Is(err, saved.ErrUnknown) {
			p.app.Warn("skipped " + name + ": it is no output of the AWS CLI that is known here")
			return nil
		}
		outputs += count
		return err
	})
	if err != nil {
		return err
	}
	if outputs == 0 {
		return fmt.Errorf("the folder %s: %w", paths[0], saved.ErrUnknown)
	}
	order.Evidence.AWS.Readers = append(order.Evidence.AWS.Readers, kept)
	return nil
}
