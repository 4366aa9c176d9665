"""The sample's wording. All of it is model-written, and reports nothing that happened.

Within a branch, any subject can go with any deed.
"""

from typing import NamedTuple


class Phrases(NamedTuple):
    subjects: list[str]
    deeds: list[str]


def _listed(text: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in text.split(";")]


def _phrases(subjects: str, deeds: str) -> Phrases:
    return Phrases(_listed(subjects), _listed(deeds))


TIMES = _listed("""on Monday; on Tuesday morning; late on Wednesday; on Thursday; on Friday evening;
    over the weekend; overnight; this week; for the second time this year; earlier than expected;
    after a long wait; without much warning; yesterday; once again; last month""")

BRANCHES = {
    "Weather": _phrases(
        "the storm; severe weather; a slow-moving system; the worst weather in years",
        """cut power to thousands of homes; closed schools across the region; delayed flights;
        broke a record that had stood for decades; prompted a warning from forecasters""",
    ),
    "News": _phrases(
        "a senior official; a spokesperson; the committee; an independent panel",
        """rejected the proposal; called for an inquiry; defended the decision; published a long
        report; declined to comment on the deal; promised a full review""",
    ),
    "Sports": _phrases(
        "the defending champion; the home favourite; a teenage newcomer; last year's runner-up",
        """won in front of a record crowd; withdrew with a knee injury; came from behind to reach
        the final; lost a close contest; ended a poor season with a win""",
    ),
    "Technology": _phrases(
        "a team of engineers; a young company; a university lab; the project's lead developer",
        """released a software update; delayed the launch; published the results of a long test;
        traced the failure to a faulty sensor; showed an early prototype""",
    ),
}

CATEGORIES = {
    ("Weather", "Hurricane"): _phrases(
        """the hurricane; a category four cyclone; the tropical storm; the eye of the hurricane;
        a late Atlantic hurricane; the typhoon; a tropical depression""",
        """made landfall on the gulf coast; pushed a storm surge over the sea wall; tore roofs from
        island homes; strengthened over warm water; forced coastal towns to evacuate; brought winds
        of 140 miles an hour; flooded the harbour; turned north towards the peninsula""",
    ),
    ("Weather", "Heatwave"): _phrases(
        """the heatwave; a dome of hot air; extreme heat; a long dry spell; the summer drought;
        a scorching desert wind; stifling humidity""",
        """pushed temperatures past 40 degrees; drained the reservoirs; withered crops in the
        valley; raised the risk of wildfire; filled the city's cooling centres; buckled railway
        lines; sent crowds to the coast; kept nights too warm for sleep""",
    ),
    ("Weather", "Snowstorm"): _phrases(
        """the blizzard; heavy snow; freezing rain; an Arctic front; the winter storm; a bitter
        north wind; a band of sleet""",
        """buried mountain roads under drifts; stranded drivers on the pass; coated power lines in
        ice; kept ploughs busy until dawn; dropped temperatures far below zero; raised the risk of
        avalanches; froze the harbour; left two feet of snow in the valley""",
    ),
    ("News", "Politics"): _phrases(
        """the governor; the senate; the opposition leader; the president; a group of lawmakers;
        the mayor; the ruling party; congress""",
        """called a vote on the budget bill; blamed the federal government for the delay; opened
        the election campaign; vetoed the spending plan; lost support in the latest poll; demanded
        a debate on new funding; asked voters for a second term; attacked the minister's record""",
    ),
    ("News", "Business"): _phrases(
        """the retailer; the central bank; the chief executive; a group of investors; the airline;
        the country's largest insurer; a private equity fund""",
        """reported a fall in quarterly profit; warned of rising interest rates; agreed to a
        merger; cut its sales forecast; announced hundreds of job losses; sold shares worth two
        billion; blamed inflation for weak demand; raised new funding from the market""",
    ),
    ("News", "Courts"): _phrases(
        """the judge; the appeals court; a federal prosecutor; the defence lawyer; the supreme
        court; the attorney general; counsel for the victims""",
        """questioned a key witness; set out the charges of fraud; reopened the murder trial;
        challenged the jury's verdict; argued for a longer sentence; opposed bail; examined new
        evidence in the lawsuit; spoke at a hearing on the former minister's case""",
    ),
    ("Sports", "Football"): _phrases(
        """the striker; the club's captain; a substitute winger; the young midfielder; the league's
        top scorer; the veteran defender; the goalkeeper""",
        """scored in stoppage time; missed a penalty in the derby; was shown a red card; headed in
        from a corner; completed a record transfer; hit the crossbar in the cup match; set up the
        only goal; was ruled offside in the second half""",
    ),
    ("Sports", "Golf"): _phrases(
        """the golfer; the clubhouse leader; a former Masters winner; the tour's best putter;
        an amateur on the links; the tour's longest driver; the Ryder Cup rookie""",
        """holed a long putt for birdie; finished six under par; found a bunker on the last hole;
        made an eagle in the third round; missed the cut at the Open; drove into the rough; dropped
        a shot on the green; led by two strokes after a bogey-free round""",
    ),
    ("Sports", "Tennis"): _phrases(
        """the top seed; the clay court specialist; a former Wimbledon winner; the left-handed
        qualifier; the doubles champion; the tour's fastest server; an unseeded wild card""",
        """won in straight sets; saved three match points; served twenty aces; lost a tiebreak in
        the third round; broke serve with a backhand winner; argued with the umpire at the Open;
        double-faulted on centre court; reached a first grand slam semifinal""",
    ),
    ("Technology", "Gadgets"): _phrases(
        """the phone maker; a laptop brand; the headphone company; a smartwatch designer;
        the camera manufacturer; a chip supplier; the tablet's maker""",
        """unveiled a folding screen; promised two days of battery life; cut the price of its
        flagship; recalled a faulty charger; added a sharper zoom lens; dropped the headphone jack;
        opened orders for a thinner model; switched to a faster processor""",
    ),
    ("Technology", "Security"): _phrases(
        """a security researcher; the antivirus vendor; the national cyber agency; an incident
        response team; a bug bounty hunter; the firewall maker; a malware analyst""",
        """disclosed a flaw in home routers; warned of a phishing campaign; found stolen passwords
        for sale; patched a critical vulnerability; traced a ransomware attack; confirmed a data
        breach; spotted spyware on a popular phone; broke up a botnet""",
    ),
    ("Technology", "Space"): _phrases(
        """the space agency; mission control; the rocket builder; a satellite operator; the crew of
        the space station; a team of astronomers; the lunar programme""",
        """put a telescope into orbit; landed a reusable booster; lost contact with a Mars rover;
        released images of a distant galaxy; tested a moon lander; scrubbed the countdown; tracked
        a passing asteroid; docked a cargo capsule""",
    ),
}

AFTER_THE_STORM = _listed("""called a vote on the disaster relief bill; blamed the federal
    government for the slow recovery; demanded a debate on rebuilding the levees; vetoed the
    emergency aid plan; lost support over the shelters; asked voters to back funding for displaced
    families; attacked the minister's record on flood defences; promised a budget for
    reconstruction; called for an inquiry into the relief effort; took the campaign to survivors of
    the disaster""")
"""What politicians do about a hurricane once it has passed."""
