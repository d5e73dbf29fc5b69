package fields

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	awsRegion      = "region"
	awsEndpoint    = "endpoint"
	awsCredentials = "credentials"
	awsProfile     = "profile"
	awsID          = "id"
	awsSecret      = "secret"
	awsToken       = "token"
	awsFromEC2Role = "from_ec2_role"
	awsRole        = "role"
	awsExternalID  = "role_external_id"
)

// AWSFields returns the fields that say where AWS is and who calls it, named as in
// Benthos's AWS components.
func AWSFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(awsRegion).Optional().Example("eu-west-1").
			Description("The AWS region. By default it comes from `AWS_REGION` or the profile."),
		Address(service.NewStringField(awsEndpoint)).Optional().Advanced().Example("http://localhost:4566").
			Description("A URL to call instead of AWS's own. A `role` is assumed through it too."),
		service.NewObjectField(awsCredentials,
			service.NewStringField(awsProfile).Optional().Description("A profile in `~/.aws/config` or `~/.aws/credentials`."),
			service.NewStringField(awsID).Optional().Description("The ID of an access key."),
			Secret(service.NewStringField(awsSecret)).Optional().Description("The secret of that access key."),
			Secret(service.NewStringField(awsToken)).Optional().Description("The session token, if that access key is temporary."),
			service.NewBoolField(awsFromEC2Role).Optional().Description("Use the role of the EC2 instance, whatever the environment holds."),
			service.NewStringField(awsRole).Optional().Description("The ARN of a role to assume with the other credentials."),
			Secret(service.NewStringField(awsExternalID)).Optional().Description("The external ID that `role` asks for."),
		).Optional().Advanced().
			Description("By default, credentials come from the environment, the shared files, or the role of the pod, task or instance."),
	}
}

type awsSettings struct {
	region, endpoint, profile, id, secret, token, role, externalID string
	fromEC2Role                                                    bool
}

func readAWS(conf *service.ParsedConfig) (awsSettings, error) {
	r := &Reader{Conf: conf}
	s := awsSettings{
		region: r.String(awsRegion), endpoint: r.String(awsEndpoint), profile: r.String(awsCredentials, awsProfile),
		id: r.String(awsCredentials, awsID), secret: r.String(awsCredentials, awsSecret), token: r.String(awsCredentials, awsToken),
		role: r.String(awsCredentials, awsRole), externalID: r.String(awsCredentials, awsExternalID),
		fromEC2Role: Read(r, (*service.ParsedConfig).FieldBool, awsCredentials, awsFromEC2Role),
	}
	_, isURL := BaseURL(s.endpoint)
	switch {
	case r.Err != nil:
		return s, r.Err
	case s.endpoint != "" && (!isURL || MayHoldSecret(s.endpoint)):
		// The value is not quoted, since it may hold a password.
		return s, errors.New("endpoint must be a URL like https://host:port, without a user or password")
	case (s.id == "") != (s.secret == ""):
		return s, errors.New("credentials.id and credentials.secret go together: set both or neither")
	case s.token != "" && s.id == "":
		return s, errors.New("credentials.token needs credentials.id and credentials.secret")
	case s.fromEC2Role && s.id != "":
		return s, errors.New("credentials.from_ec2_role and credentials.id contradict each other: set one")
	case s.externalID != "" && s.role == "":
		return s, errors.New("credentials.role_external_id needs credentials.role")
	}
	return s, nil
}

// AWSConfig reads AWSFields, and leaves what they do not set to the SDK's default
// chain. It makes no network call: credentials are fetched by the first request.
func AWSConfig(ctx context.Context, conf *service.ParsedConfig, more ...func(*config.LoadOptions) error) (aws.Config, error) {
	s, err := readAWS(conf)
	if err != nil || Linting(conf) {
		return aws.Config{}, err
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.region), config.WithSharedConfigProfile(s.profile),
		// The SDK's usual mode. `auto`, which the environment could choose, calls the metadata service here.
		config.WithDefaultsMode(aws.DefaultsModeLegacy),
	}
	if s.id != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.id, s.secret, s.token)))
	} else if s.fromEC2Role {
		options = append(options, config.WithCredentialsProvider(ec2rolecreds.New()))
	}
	loaded, err := config.LoadDefaultConfig(ctx, append(options, more...)...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if loaded.Region == "" {
		return aws.Config{}, errors.New("no AWS region: set the field region, or AWS_REGION, or a region in the profile")
	}
	if s.endpoint != "" {
		loaded.BaseEndpoint = &s.endpoint
	}
	if s.role != "" {
		loaded.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(failingOnExpiry(loaded)), s.role,
			func(o *stscreds.AssumeRoleOptions) {
				if s.externalID != "" {
					o.ExternalID = &s.externalID
				}
			}))
	}
	return failingOnExpiry(loaded), nil
}
