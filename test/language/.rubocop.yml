inherit_from: ../../.rubocop.yml

# These blocks are the input under test. They use the spellings that users write, liked or not.
Lint/LiteralAsCondition:
  Enabled: false
Lint/RedundantSplatExpansion:
  Enabled: false
Lint/UnreachableLoop:
  Enabled: false
Lint/UselessNumericOperation:
  Enabled: false
Metrics:
  Enabled: false
Security/Eval:
  Enabled: false
Style/DocumentDynamicEvalDefinition:
  Enabled: false
Style/For:
  Enabled: false
Style/LambdaCall:
  Enabled: false
Style/NumberedParametersLimit:
  Enabled: false
Style/NumericPredicate:
  Enabled: false
Style/YodaCondition:
  Enabled: false
