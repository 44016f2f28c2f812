extensions [ imos ]

breed [ learners a-learner ]
breed [ rule-followers rule-follower ]
breed [ wanderers wanderer ]

patches-own [
  food           ; from 0 to 1
  thorns?
]

turtles-own [
  rewards        ; of the last 100 ticks, oldest first
]

to setup
  clear-all
  if record-trace? [ imos:record "traces" ]
  ask patches [
    set food random-float 1
    set thorns? random-float 100 < thorn-density
    recolor
  ]
  ; The observer holds the shared learner too, so that it can freeze, save and describe it.
  ifelse empty? learner-file [ imos:create learner [] ] [ imos:load learner-file ]
  imos:share-learner "foragers"
  create-learners group-size [ imos:share-learner "foragers" start-foraging blue ]
  create-rule-followers group-size [ start-foraging orange ]
  create-wanderers group-size [ start-foraging gray - 2 ]
  reset-ticks
end

; Turtle procedure.
to start-foraging [ group-color ]
  set color group-color
  set size 1.3
  set heading 45 * random 8
  set rewards []
  move-to one-of patches
end

to go
  imos:set-learning learning?
  ; One ask shuffles the three groups together, so that none gets to the food first.
  ask turtles [
    move-to-side choose-side
    eat
  ]
  ask patches [ regrow ]
  tick
end

; Turtle reporter. The groups differ only here, and in that the learners are told their reward.
to-report choose-side
  if breed = learners [ report imos:choose-action observation sides ]
  if breed = rule-followers [ report side-by-rule ]
  report one-of sides
end

to-report sides
  report [ "left" "ahead" "right" ]
end

; Turtle reporter. Raw values, in the order of sensor-names.
to-report observation
  let cells map patch-on-side sides
  report sentence
    map [ cell -> [ food ] of cell ] cells
    map [ cell -> [ thorns? ] of cell ] cells
end

to-report sensor-names
  report [ "food-left" "food-ahead" "food-right" "thorns-left?" "thorns-ahead?" "thorns-right?" ]
end

; Turtle reporter. The hand-coded rule: the most food, without thorns if possible.
to-report side-by-rule
  let safe-sides filter [ side -> not [ thorns? ] of patch-on-side side ] sides
  if empty? safe-sides [ set safe-sides sides ]
  let amounts map [ side -> [ food ] of patch-on-side side ] safe-sides
  report item (position max amounts amounts) safe-sides
end

; Turtle reporter.
to-report patch-on-side [ side ]
  report patch-right-and-ahead angle-of side 1
end

to-report angle-of [ side ]
  report item (position side sides) [ -45 0 45 ]
end

; Turtle procedure.
to move-to-side [ side ]
  right angle-of side
  move-to patch-ahead 1
end

; Turtle procedure.
to eat
  let reward food - ifelse-value thorns? [ thorn-cost ] [ 0 ]
  set food 0
  if breed = learners [ imos:add-reward reward ]
  set rewards lput reward rewards
  if length rewards > 100 [ set rewards but-first rewards ]
end

; Patch procedure.
to regrow
  set food food + regrowth-rate * (1 - food)
  recolor
end

; Patch procedure.
to recolor
  set pcolor ifelse-value thorns? [ magenta + 3 - 2 * food ] [ green + 4.9 - 3.5 * food ]
end

; A group's mean reward per turtle and tick, over the last tick-count ticks (at most 100).
to-report mean-reward [ group tick-count ]
  let recent reduce sentence fput [] [
    sublist rewards (max list 0 (length rewards - tick-count)) length rewards
  ] of group
  report ifelse-value empty? recent [ 0 ] [ mean recent ]
end

; The learners' gain over the wanderers, as a percentage of the rule followers' gain.
to-report relative-gain
  let baseline mean-reward wanderers 100
  let rule-gain mean-reward rule-followers 100 - baseline
  if rule-gain = 0 [ report 0 ]
  ; abs keeps a gain positive if the rule does worse than random.
  report 100 * (mean-reward learners 100 - baseline) / abs rule-gain
end

; Observer procedure. Prints the rules and each sensor's importance in the output area.
to show-policy
  clear-output
  let rows (imos:policy sensor-names)
  if empty? rows [
    output-print "There is no policy yet. Press GO with LEARNING? on."
    stop
  ]
  ; The output area scrolls to its end, so the most used rules come last.
  foreach reverse filter [ row -> first row = "if" ] rows [ row ->
    output-print (word round (100 * item 5 row) "%  " item 3 row " if " item 1 row)
  ]
  output-type "Importance:"
  foreach filter [ row -> first row = "sensor" ] rows [ row ->
    output-type (word "  " item 1 row " " round (100 * item 3 row) "%")
  ]
end

; Observer procedure. `file` is false if the dialog was cancelled.
to save-learner [ file ]
  if is-string? file [ imos:save file ]
end

; Observer procedure. Starts again with a saved learner.
to load-learner [ file ]
  if is-string? file [
    set learner-file file
    setup
  ]
end

; Observer procedure, for a forever button.
to draw-thorns
  if mouse-down? and mouse-inside? [
    ask patch mouse-xcor mouse-ycor [
      set thorns? true
      recolor
    ]
    display
  ]
end
@#$#@#$#@
GRAPHICS-WINDOW
205
10
623
429
-1
-1
10.0
1
10
1
1
1
0
1
1
1
0
40
0
40
1
1
1
ticks
30.0

SLIDER
10
10
195
43
group-size
group-size
1
100
20.0
1
1
NIL
HORIZONTAL

SLIDER
10
45
195
78
thorn-density
thorn-density
0
60
20.0
1
1
%
HORIZONTAL

CHOOSER
10
80
195
125
learner
learner
"fitted-q" "q-learning"
0

BUTTON
10
132
70
165
NIL
setup
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

BUTTON
73
132
132
165
step
go
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

BUTTON
135
132
195
165
NIL
go
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

SWITCH
10
175
195
208
learning?
learning?
0
1
-1000

SLIDER
10
210
195
243
thorn-cost
thorn-cost
-1
3
1.0
0.1
1
NIL
HORIZONTAL

SLIDER
10
245
195
278
regrowth-rate
regrowth-rate
0.01
0.2
0.02
0.01
1
NIL
HORIZONTAL

BUTTON
10
281
195
314
draw thorns
every 0.01 [ draw-thorns ]
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

SWITCH
10
325
195
358
record-trace?
record-trace?
1
1
-1000

BUTTON
10
361
195
394
write trace
ifelse record-trace? [ print imos:write-trace ] [ user-message \"Turn on record-trace? and press setup first.\" ]
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

INPUTBOX
10
440
195
500
learner-file
NIL
1
0
String

BUTTON
10
505
195
538
load learner
load-learner user-file
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

BUTTON
10
541
195
574
save learner
save-learner user-new-file
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

PLOT
635
10
1055
295
Reward per tick
tick
mean
0.0
100.0
0.0
0.5
true
true
"" ""
PENS
"learners" 1.0 0 -13345367 true "" "if ticks > 0 and ticks mod 10 = 0 [ plotxy ticks mean-reward learners 10 ]"
"rule" 1.0 0 -955883 true "" "if ticks > 0 and ticks mod 10 = 0 [ plotxy ticks mean-reward rule-followers 10 ]"
"random" 1.0 0 -11053225 true "" "if ticks > 0 and ticks mod 10 = 0 [ plotxy ticks mean-reward wanderers 10 ]"

MONITOR
635
300
725
345
learners
mean-reward learners 100
2
1
11

MONITOR
730
300
820
345
rule
mean-reward rule-followers 100
2
1
11

MONITOR
825
300
915
345
random
mean-reward wanderers 100
2
1
11

MONITOR
920
300
1055
345
% of the rule's gain
relative-gain
0
1
11

TEXTBOX
635
352
1055
385
Blue turtles learn, orange ones follow the rule, grey ones are random.\nDarker patches have more food. Purple patches have thorns.
11
0.0
1

BUTTON
635
396
775
429
show policy
show-policy
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

OUTPUT
205
440
1055
574
11

@#$#@#$#@
## WHAT IS IT?

Three groups of foragers compete in one field. One follows a rule that a modeller wrote, one moves at random, and one is given no rule: it learns from raw sensor values and rewards. The plot shows how soon learning catches up with the rule.

It is also a pattern for your own models: train a population, freeze it, read what it learned, and evaluate it in BehaviorSpace.

## HOW IT WORKS

In each tick a turtle steps to the patch on its left, ahead or on its right, and eats all the food there. Its reward is that food, less THORN-COST if the patch has thorns. Food grows back toward 1. The groups have the same size, sensors and actions, and move in one shuffled order.

* **Rule followers** (orange) take the patch with the most food, and avoid thorns if they can.
* **Wanderers** (grey) take any of the three.
* **Learners** (blue) pass the food and thorns of the three patches to `imos:choose-action`, and their reward to `imos:add-reward`. They are not told which sensor belongs to which action, or that thorns hurt.

The learners call `imos:share-learner` with one name, so they pool their experience.

## HOW TO USE IT

Press SETUP, then GO. GROUP-SIZE, THORN-DENSITY and LEARNER take effect at SETUP; the other controls act at once. While DRAW THORNS is pressed, drag in the view to add thorns.

The monitors give each group's mean reward over the last 100 ticks. % OF THE RULE'S GAIN is 0 if the learners do as well as random, and 100 if they do as well as the rule.

With LEARNING? off, the learner neither updates nor explores. SHOW POLICY prints what it would choose, as rules, with the most used last. Each has its share of the decisions, and its actions, best first. The importance of each sensor follows.

SAVE LEARNER writes the shared learner to a file. LOAD LEARNER puts a file in LEARNER-FILE and runs SETUP, which uses that file instead of LEARNER until you empty the box. In a shell, `pyimos netlogo policy FILE` turns the file into a reporter that needs no extension.

With RECORD-TRACE? on at SETUP, every decision of the learners goes to a file in the directory `traces` beside the model. It is written at the next SETUP, when the model closes, or when you press WRITE TRACE.

## THINGS TO NOTICE

The blue curve starts at the grey one, since a new learner explores, and climbs toward the orange one. Turn LEARNING? off, and it loses nothing more to exploration.

The groups share the food, so compare curves within a run. A group's reward also depends on how well the others forage.

## THINGS TO TRY

Set THORN-COST to -1, so that thorns are a bonus, and press SETUP. The rule is now wrong, and the learners need no new code.

Set LEARNER to `q-learning`. It keeps a value for each exact observation, and amounts of food rarely repeat, so it cannot generalise.

Set GROUP-SIZE to 1. How many more ticks does a lone learner need?

The BehaviorSpace experiment `train-then-freeze` trains each kind of learner for 1,000 ticks, freezes it for 500, and measures every 100 ticks.

The experiments `train` and `evaluate` do this in two stages. Run `train` first: it saves `trained-1.imos` to `trained-5.imos` beside your copy of the model. Then `evaluate` runs each, frozen, in new fields with three densities of thorns.

## EXTENDING THE MODEL

Add a sensor to `observation`, and its name to `sensor-names`: the food two patches ahead, or a random number. Does SHOW POLICY find it important?

Forbid patches that hold another turtle, by passing only the free sides to `imos:choose-action`.

Let turtles starve and breed. A newborn that calls `imos:share-learner` knows all that its group has learned.

## NETLOGO FEATURES

The observer shares the learner with the turtles, so buttons can call `imos:save` and `imos:policy` without asking a turtle.

## RELATED MODELS

In `colony`, each turtle learns alone. `template` is the smallest model with a learner.

## CREDITS AND REFERENCES

`fitted-q` is based on Riedmiller, M. (2005). *Neural fitted Q iteration.*

This model is part of pyimos, under the MIT licence. It needs the `imos` extension, which `pyimos netlogo install` puts in place.
@#$#@#$#@
default
true
0
Polygon -7500403 true true 150 15 45 270 150 210 255 270

circle
false
0
Circle -7500403 true true 0 0 300

square
false
0
Rectangle -7500403 true true 30 30 270 270
@#$#@#$#@
NetLogo 6.4.0
@#$#@#$#@
@#$#@#$#@
@#$#@#$#@
<experiments>
  <experiment name="train-then-freeze" repetitions="5" runMetricsEveryStep="true">
    <setup>random-seed behaviorspace-run-number
set learning? true
setup</setup>
    <go>repeat 100 [ set learning? ticks &lt; 1000 go ]</go>
    <timeLimit steps="15"/>
    <metric>ticks</metric>
    <metric>learning?</metric>
    <metric>mean-reward learners 100</metric>
    <metric>mean-reward rule-followers 100</metric>
    <metric>mean-reward wanderers 100</metric>
    <metric>relative-gain</metric>
    <enumeratedValueSet variable="learner">
      <value value="&quot;fitted-q&quot;"/>
      <value value="&quot;q-learning&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner-file">
      <value value="&quot;&quot;"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="train" repetitions="5" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <final>save-learner (word "trained-" behaviorspace-run-number ".imos")</final>
    <timeLimit steps="10"/>
    <metric>ticks</metric>
    <metric>mean-reward learners 100</metric>
    <metric>mean-reward rule-followers 100</metric>
    <metric>mean-reward wanderers 100</metric>
    <metric>relative-gain</metric>
    <enumeratedValueSet variable="learner">
      <value value="&quot;fitted-q&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner-file">
      <value value="&quot;&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learning?">
      <value value="true"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="evaluate" repetitions="1" runMetricsEveryStep="false">
    <setup>random-seed 1000 + behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="3"/>
    <metric>ticks</metric>
    <metric>mean-reward learners 100</metric>
    <metric>mean-reward rule-followers 100</metric>
    <metric>mean-reward wanderers 100</metric>
    <metric>relative-gain</metric>
    <enumeratedValueSet variable="learner-file">
      <value value="&quot;trained-1.imos&quot;"/>
      <value value="&quot;trained-2.imos&quot;"/>
      <value value="&quot;trained-3.imos&quot;"/>
      <value value="&quot;trained-4.imos&quot;"/>
      <value value="&quot;trained-5.imos&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learning?">
      <value value="false"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="thorn-density">
      <value value="5"/>
      <value value="20"/>
      <value value="40"/>
    </enumeratedValueSet>
  </experiment>
</experiments>
@#$#@#$#@
@#$#@#$#@
default
0.0
-0.2 0 0.0 1.0
0.0 1 1.0 0.0
0.2 0 0.0 1.0
link direction
true
0
Line -7500403 true 150 150 90 180
Line -7500403 true 150 150 210 180
@#$#@#$#@
0
@#$#@#$#@
